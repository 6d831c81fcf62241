from collections import defaultdict


def by_day(readings):
    """Each day's lowest and highest temperature and total rain, in order of date."""
    days = defaultdict(list)
    for reading in readings:
        days[reading.time.date().isoformat()].append(reading)
    return {
        day: {
            "low": min(each.temp_c for each in group),
            "high": max(each.temp_c for each in group),
            "rain": round(sum(each.rain_mm for each in group), 1),
        }
        for day, group in sorted(days.items())
    }
