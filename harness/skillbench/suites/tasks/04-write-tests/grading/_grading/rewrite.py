import math


def fee(entered, left, vehicle="car", permit=False, lost_ticket=False):
    seconds = (left - entered).total_seconds()
    halves = {"motorcycle": 1, "car": 2, "van": 3}
    if seconds < 0:
        raise ValueError("left before entering")
    if vehicle not in halves:
        raise ValueError(f"unknown vehicle: {vehicle}")
    hours = 0 if seconds <= 900 else math.ceil(seconds / 3600)
    total = 0
    for start in range(0, hours, 24):
        day = 200 * min(24, hours - start) + (100 if start == 0 else 0)
        total += min(day, 1800)
    total = total * halves[vehicle] // 2
    if permit:
        total = max(total - 500, 0)
    if lost_ticket:
        total = max(total, 2500)
    return total
