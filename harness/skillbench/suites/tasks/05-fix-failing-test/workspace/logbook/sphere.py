from math import asin, cos, degrees, radians, sin, sqrt


def miles_between(start, end):
    """The great-circle distance between two (latitude, longitude) pairs. A mile is a minute of arc."""
    lat1, lon1, lat2, lon2 = map(radians, (*start, *end))
    haversine = sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2
    return degrees(2 * asin(sqrt(haversine))) * 60
