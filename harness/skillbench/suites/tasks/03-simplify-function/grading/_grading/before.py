def postage(zone, grams, express=False, member=False):  # noqa: C901
    """The price in cents of sending one parcel."""
    if grams > 0:
        if zone == "local":
            if grams <= 30000:
                if grams <= 500:
                    price = 400
                else:
                    if grams <= 2000:
                        price = 600
                    else:
                        extra = (grams - 2000) // 1000
                        if (grams - 2000) % 1000 != 0:
                            extra = extra + 1
                        price = 600 + extra * 75
                if express:
                    price = price + 500
                    if member:
                        price = price - price // 10
                else:
                    if member:
                        price = 0 if grams <= 500 else price - price // 10
            else:
                raise ValueError("too heavy")
        else:
            if zone == "domestic":
                if grams <= 30000:
                    if grams <= 500:
                        price = 550
                    else:
                        if grams <= 2000:
                            price = 850
                        else:
                            extra = (grams - 2000) // 1000
                            if (grams - 2000) % 1000 != 0:
                                extra = extra + 1
                            price = 850 + extra * 125
                    if express:
                        price = price * 2
                        if member:
                            price = price - price // 10
                    else:
                        if member:
                            price = price - price // 10
                else:
                    raise ValueError("too heavy")
            else:
                if zone == "overseas":
                    if grams <= 20000:
                        if grams < 500:
                            price = 1450
                        else:
                            if grams <= 2000:
                                price = 3100
                            else:
                                extra = (grams - 2000) // 1000
                                if (grams - 2000) % 1000 != 0:
                                    extra = extra + 1
                                price = 3100 + extra * 615
                        if express:
                            if grams <= 10000:
                                price = price * 5 // 2
                            else:
                                raise ValueError("too heavy for express")
                        else:
                            if member:
                                price = price - price // 10
                    else:
                        raise ValueError("too heavy")
                else:
                    raise ValueError(f"unknown zone: {zone}")
    else:
        raise ValueError("weight must be positive")
    return price
