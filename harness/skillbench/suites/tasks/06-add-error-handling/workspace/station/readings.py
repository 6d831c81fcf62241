import csv
from datetime import datetime
from pathlib import Path
from typing import NamedTuple


class Reading(NamedTuple):
    time: datetime
    temp_c: float
    rain_mm: float


def read_log(path):
    with Path(path).open(encoding="utf-8", newline="") as log:
        for row in csv.DictReader(log):
            yield Reading(datetime.fromisoformat(row["time"]), float(row["temp_c"]), float(row["rain_mm"]))
