from dataclasses import dataclass
from datetime import date

CENTS_PER_DAY = 20
MOST_CENTS = 500


@dataclass(frozen=True)
class Loan:
    card: str
    title: str
    due: date

    def days_late(self, today):
        return max(0, (today - self.due).days)

    def fine_cents(self, today):
        return min(MOST_CENTS, self.days_late(today) * CENTS_PER_DAY)
