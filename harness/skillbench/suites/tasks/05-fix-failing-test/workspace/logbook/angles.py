import re

_ANGLE = re.compile(r"(\d{1,3}) (\d{1,2}(?:\.\d+)?) ([NSEW])")
_LIMITS = {"N": 90, "S": 90, "E": 180, "W": 180}


def parse_angle(text):
    """Decimal degrees from text such as '54 19.5 N'."""
    match = _ANGLE.fullmatch(text.strip())
    if not match:
        raise ValueError(f"not an angle: {text!r}")
    degrees, minutes, hemisphere = int(match[1]), float(match[2]), match[3]
    sign = -1 if hemisphere in "SW" else 1
    angle = sign * degrees + minutes / 60
    if minutes >= 60 or abs(angle) > _LIMITS[hemisphere]:
        raise ValueError(f"out of range: {text!r}")
    return angle
