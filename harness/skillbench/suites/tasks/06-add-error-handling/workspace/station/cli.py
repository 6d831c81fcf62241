import argparse
import json
from pathlib import Path

from .readings import read_log
from .summary import by_day


def main(argv=None):
    parser = argparse.ArgumentParser(prog="station", description="Summarise a weather log by day.")
    parser.add_argument("log")
    parser.add_argument("summary")
    arguments = parser.parse_args(argv)
    with Path(arguments.summary).open("w", encoding="utf-8") as out:
        json.dump(by_day(read_log(arguments.log)), out, indent=2)
    return 0
