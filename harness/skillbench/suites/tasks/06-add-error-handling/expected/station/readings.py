import csv
import math
import sys
from datetime import datetime
from pathlib import Path
from typing import NamedTuple


class LogError(Exception):
    """The log cannot be used at all."""


class Reading(NamedTuple):
    time: datetime
    temp_c: float
    rain_mm: float


def read_log(path):
    try:
        with Path(path).open(encoding="utf-8", newline="") as log:
            yield from _good_rows(path, csv.DictReader(log, restval=""))
    except OSError as error:
        raise LogError(error.strerror) from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise LogError(f"not UTF-8 CSV ({error})") from error


def _good_rows(path, rows):
    missing = [name for name in Reading._fields if name not in (rows.fieldnames or ())]
    if missing:
        raise LogError(f"missing columns: {', '.join(missing)}")
    for row in rows:
        try:
            yield _reading(row)
        except ValueError as error:
            print(f"warning: {path}:{rows.reader.line_num}: {error}", file=sys.stderr)


def _reading(row):
    reading = Reading(datetime.fromisoformat(row["time"]), float(row["temp_c"]), float(row["rain_mm"]))
    if not -60 <= reading.temp_c <= 60:
        raise ValueError(f"temp_c is out of range: {reading.temp_c}")
    if not 0 <= reading.rain_mm < math.inf:
        raise ValueError(f"rain_mm is out of range: {reading.rain_mm}")
    return reading
