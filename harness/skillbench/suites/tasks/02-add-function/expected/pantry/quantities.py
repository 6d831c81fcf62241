import re
from fractions import Fraction

_QUANTITY = re.compile(r"\d+(\.\d+)?|(\d+ +)?\d+/0*[1-9]\d*")


class QuantityError(ValueError):
    """Something that cannot be an amount of an ingredient."""


def format_quantity(quantity):
    """Write a quantity as a whole number, a fraction or both: 2, 3/4 or 1 1/2."""
    if quantity <= 0:
        raise QuantityError(f"a quantity must be greater than zero, not {quantity}")
    whole, part = divmod(Fraction(quantity), 1)
    return " ".join(str(number) for number in (whole, part) if number)


def parse_quantity(text):
    """Read a whole number, a fraction, a mixed number or a decimal."""
    if not _QUANTITY.fullmatch(text.strip()):
        raise QuantityError(f"not a quantity: {text!r}")
    quantity = sum(Fraction(part) for part in text.split())
    if quantity == 0:
        raise QuantityError(f"a quantity must be greater than zero, not {text!r}")
    return quantity
