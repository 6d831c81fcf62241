from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import count

SEATS = {"attic": 4, "garden": 8, "hall": 40}


@dataclass(frozen=True)
class Booking:
    id: int
    room: str
    title: str
    start: datetime
    end: datetime
    attendees: int

    def as_json(self):
        times = {"start": self.start.isoformat(timespec="minutes"), "end": self.end.isoformat(timespec="minutes")}
        return {**asdict(self), **times}


class Store:
    def __init__(self, seats=SEATS):
        self.seats = dict(seats)
        self.bookings = {}
        self._ids = count(1)

    def add(self, room, title, start, end, attendees):
        booking = Booking(next(self._ids), room, title, start, end, attendees)
        self.bookings[booking.id] = booking
        return booking

    def is_free(self, room, start, end):
        return not any(each.room == room and each.start < end and start < each.end for each in self.bookings.values())
