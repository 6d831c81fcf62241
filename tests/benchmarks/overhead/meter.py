"""Wall time, CPU and peak memory of a command with all its children. Linux only."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_SECONDS_BETWEEN_SAMPLES = 0.1


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def metered(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> Cost:
    """What the command says goes to `out.txt` and `err.txt` in `folder`."""
    peaks, has_ended = [0], threading.Event()
    with (folder / "out.txt").open("w") as out, (folder / "err.txt").open("w") as err:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )

    def sample() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_SAMPLES):
            peaks.append(_kibibytes(process.pid))

    threading.Thread(target=sample, daemon=True).start()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - began
    has_ended.set()
    return Cost(wall, usage.ru_utime + usage.ru_stime, max(peaks) * 1024 / 1e6)


def _kibibytes(root: int) -> int:
    """What the tree holds now, or the most that one of its processes has ever held, which no sample can miss.

    `ru_maxrss` will not do, since a child inherits it from whatever started it.
    """
    statuses = "".join(_statuses(root))
    now, ever = (list(map(int, re.findall(rf"{field}:\s+(\d+)", statuses))) for field in ("VmRSS", "VmHWM"))
    return max([sum(now), *ever])


def _statuses(root: int) -> Iterator[str]:
    with suppress(psutil.Error):  # it has just ended
        for pid in (root, *(child.pid for child in psutil.Process(root).children(recursive=True))):
            with suppress(OSError):
                yield Path(f"/proc/{pid}/status").read_text()
