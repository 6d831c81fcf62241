from datetime import timedelta

GRACE = timedelta(minutes=15)
FIRST_HOUR = 300
LATER_HOUR = 200
DAILY_LIMIT = 1800
PERMIT_CREDIT = 500
LOST_TICKET = 2500
PERCENT = {"motorcycle": 50, "car": 100, "van": 150}


def _started_hours(stay):
    hours, rest = divmod(stay, timedelta(hours=1))
    return hours + bool(rest)


def _car_fee(stay):
    if stay <= GRACE:
        return 0
    days, hours = divmod(_started_hours(stay), 24)
    if days == 0:
        return min(DAILY_LIMIT, FIRST_HOUR + (hours - 1) * LATER_HOUR)
    return days * DAILY_LIMIT + min(DAILY_LIMIT, hours * LATER_HOUR)


def fee(entered, left, vehicle="car", permit=False, lost_ticket=False):
    """The price of a stay in cents. The rules are in the README."""
    if left < entered:
        raise ValueError("left before entering")
    if vehicle not in PERCENT:
        raise ValueError(f"unknown vehicle: {vehicle}")
    cents = _car_fee(left - entered) * PERCENT[vehicle] // 100
    if permit:
        cents = max(0, cents - PERMIT_CREDIT)
    return max(cents, LOST_TICKET) if lost_ticket else cents
