import argparse
import json
import sys
from contextlib import suppress
from pathlib import Path

from .readings import LogError, read_log
from .summary import by_day


def main(argv=None):
    parser = argparse.ArgumentParser(prog="station", description="Summarise a weather log by day.")
    parser.add_argument("log")
    parser.add_argument("summary")
    arguments = parser.parse_args(argv)
    try:
        summary = by_day(read_log(arguments.log))
    except LogError as error:
        return _fail(arguments.log, error)
    if not summary:
        return _fail(arguments.log, "no good rows")
    try:
        _replace(arguments.summary, json.dumps(summary, indent=2))
    except OSError as error:
        return _fail(arguments.summary, error.strerror)
    return 0


def _fail(path, reason):
    print(f"error: {path}: {reason}", file=sys.stderr)
    return 2


def _replace(path, text):
    """The website sees the old file or the new one, never a part."""
    draft = Path(f"{path}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
