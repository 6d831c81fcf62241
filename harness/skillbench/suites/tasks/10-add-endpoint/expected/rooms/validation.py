import math
import re
from contextlib import suppress
from datetime import datetime

from .web import ApiError

FIELDS = ("room", "title", "start", "end", "attendees")
LONGEST_TITLE = 80


def _time(value):
    with suppress(ValueError):
        if isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d", value):
            return datetime.fromisoformat(value)
    return None


def booking_fields(data, seats):
    """The arguments for Store.add, or else a 422 that names every field at fault."""
    room, title, attendees = data.get("room"), data.get("title"), data.get("attendees")
    start, end = _time(data.get("start")), _time(data.get("end"))
    faults = {name: "is not a field of a booking" for name in data if name not in FIELDS}
    if not isinstance(room, str) or room not in seats:
        faults["room"] = "must be the id of a room"
    if not isinstance(title, str) or not title.strip() or len(title) > LONGEST_TITLE:
        faults["title"] = f"must be text of 1 to {LONGEST_TITLE} characters"
    if start is None:
        faults["start"] = "must be a time such as 2024-09-02T14:30"
    if end is None or (start is not None and end <= start):
        faults["end"] = "must be a time such as 2024-09-02T15:30, after the start"
    most = seats[room] if isinstance(room, str) and room in seats else math.inf
    if type(attendees) is not int or not 1 <= attendees <= most:
        faults["attendees"] = "must be a count from 1 to the room's seats"
    if faults:
        raise ApiError(422, "invalid", fields=faults)
    return {**data, "start": start, "end": end}
