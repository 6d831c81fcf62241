from dataclasses import dataclass
from datetime import datetime

from .angles import parse_angle
from .sphere import miles_between


@dataclass(frozen=True)
class Fix:
    time: datetime
    position: tuple

    @classmethod
    def from_line(cls, line):
        time, latitude, longitude = line.strip().split(",")
        return cls(datetime.fromisoformat(time), (parse_angle(latitude), parse_angle(longitude)))


@dataclass(frozen=True)
class Passage:
    fixes: tuple

    @classmethod
    def from_log(cls, text):
        return cls(tuple(Fix.from_line(line) for line in text.splitlines() if line.strip()))

    @property
    def miles(self):
        return sum(miles_between(a.position, b.position) for a, b in zip(self.fixes, self.fixes[1:]))

    @property
    def knots(self):
        hours = (self.fixes[-1].time - self.fixes[0].time).total_seconds() / 3600
        return self.miles / hours
