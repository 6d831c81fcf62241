from fractions import Fraction


class QuantityError(ValueError):
    """Something that cannot be an amount of an ingredient."""


def format_quantity(quantity):
    """Write a quantity as a whole number, a fraction or both: 2, 3/4 or 1 1/2."""
    if quantity <= 0:
        raise QuantityError(f"a quantity must be greater than zero, not {quantity}")
    whole, part = divmod(Fraction(quantity), 1)
    return " ".join(str(number) for number in (whole, part) if number)
