"""Ends a process and all that it started."""

import os
import signal
import sys
from contextlib import suppress

import psutil

# Children inherit it, so it finds those that left their process group and lost their parent.
MARK_VARIABLE = "PROCESS_TREE_ID"


def end_tree(pid: int, mark: str | None) -> None:
    """`pid` leads its own session. `mark` is None where no child can outlive its process group."""
    doomed = _descendants(pid) if mark else []
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    for _ in range(10):  # a process may fork while the list is being made
        doomed += _marked(mark) if mark else []
        if not doomed:
            return
        while doomed:
            with suppress(psutil.Error):
                doomed.pop().kill()


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        leader = psutil.Process(pid)
        # Once the leader has ended, its number may be someone else's.
        return [leader, *leader.children(recursive=True)] if leader.ppid() == os.getpid() else []
    except psutil.Error:
        return []


def _marked(mark: str) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(MARK_VARIABLE) == mark:
                found.append(process)
    return found
