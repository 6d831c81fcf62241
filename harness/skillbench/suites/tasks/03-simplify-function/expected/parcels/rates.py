from typing import NamedTuple


class Tariff(NamedTuple):
    small_grams: int
    most_grams: int
    small: int
    regular: int
    per_extra_kilo: int


REGULAR_GRAMS = 2000
MOST_OVERSEAS_EXPRESS_GRAMS = 10000
TARIFFS = {
    "local": Tariff(500, 30000, 400, 600, 75),
    "domestic": Tariff(500, 30000, 550, 850, 125),
    "overseas": Tariff(499, 20000, 1450, 3100, 615),
}


def postage(zone, grams, express=False, member=False):
    """The price in cents of sending one parcel."""
    price = _standard_price(zone, grams)
    if express:
        price = _express_price(zone, grams, price)
    if not member or (express and zone == "overseas"):
        return price
    if zone == "local" and not express and grams <= TARIFFS[zone].small_grams:
        return 0
    return price - price // 10


def _standard_price(zone, grams):
    if grams <= 0:
        raise ValueError("weight must be positive")
    if zone not in TARIFFS:
        raise ValueError(f"unknown zone: {zone}")
    tariff = TARIFFS[zone]
    if grams > tariff.most_grams:
        raise ValueError("too heavy")
    if grams <= tariff.small_grams:
        return tariff.small
    started_kilos = max(0, (grams - REGULAR_GRAMS + 999) // 1000)
    return tariff.regular + started_kilos * tariff.per_extra_kilo


def _express_price(zone, grams, standard):
    if zone == "local":
        return standard + 500
    if zone == "domestic":
        return standard * 2
    if grams > MOST_OVERSEAS_EXPRESS_GRAMS:
        raise ValueError("too heavy for express")
    return standard * 5 // 2
