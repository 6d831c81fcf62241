from dataclasses import dataclass, replace
from fractions import Fraction

from .quantities import format_quantity


@dataclass(frozen=True)
class Ingredient:
    name: str
    quantity: Fraction
    unit: str = ""

    def __str__(self):
        return " ".join(word for word in (format_quantity(self.quantity), self.unit, self.name) if word)


def scale(ingredients, serves, wanted):
    """The same recipe for another number of people."""
    return [replace(each, quantity=each.quantity * Fraction(wanted, serves)) for each in ingredients]
