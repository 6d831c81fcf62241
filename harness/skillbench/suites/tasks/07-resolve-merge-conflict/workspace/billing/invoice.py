from dataclasses import dataclass

from .money import percent_of

TAX_PERCENT = 8


@dataclass
class Line:
    item: str
    count: int
    unit_cents: int

    @property
    def cents(self):
        return self.count * self.unit_cents


@dataclass
class Invoice:
    lines: list

    @property
    def subtotal(self):
        return sum(line.cents for line in self.lines)

    @property
    def tax(self):
        return percent_of(self.subtotal, TAX_PERCENT)

    @property
    def total(self):
        return self.subtotal + self.tax
