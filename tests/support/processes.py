"""Finding a test's own child processes, by an argument that only they have."""

import random
import time

import psutil

PATIENCE_SECONDS = 150


def sleeper():
    return f"sleep 600.{random.SystemRandom().randrange(10**9)}"


def processes_of(command):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == command.split()]


def running(command):
    return len(processes_of(command))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.05)
