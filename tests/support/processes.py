"""Finding a test's own child processes, by an argument that only they have."""

import random
import time

import psutil


def sleeper():
    return f"sleep 600.{random.SystemRandom().randrange(10**9)}"


def running(command):
    return sum(each.info["cmdline"] == command.split() for each in psutil.process_iter(["cmdline"]))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.05)
