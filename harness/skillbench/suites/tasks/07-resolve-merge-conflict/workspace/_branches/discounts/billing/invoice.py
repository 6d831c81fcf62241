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
    discount_percent: int = 0

    @property
    def subtotal(self):
        return sum(line.cents for line in self.lines)

    @property
    def discount(self):
        return sum(percent_of(line.cents, self.discount_percent) for line in self.lines)

    @property
    def tax(self):
        return percent_of(self.subtotal - self.discount, TAX_PERCENT)

    @property
    def total(self):
        return self.subtotal - self.discount + self.tax
