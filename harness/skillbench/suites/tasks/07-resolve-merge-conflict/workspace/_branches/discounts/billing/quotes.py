from . import money
from .invoice import Invoice


def quote(lines, percents=(0, 5, 10)):
    """What the job would cost at each discount, for the counter staff to choose from."""
    return "\n".join(f"{percent}% off: {money.fmt(Invoice(lines, percent).total)}" for percent in percents)
