"""One tool on one workload, in a folder and against a server of its own, with each run's work checked."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.overhead.meter import metered
from tests.benchmarks.overhead.server import serving, tally
from tests.benchmarks.overhead.tools import Skillbench, Tool
from tests.benchmarks.overhead.workload import CLAIMS, IN_FLIGHT, Workload

_SDK = re.compile(r"\| +(anthropic|openai)$", re.M)


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    calls: int


class Bench:
    def __init__(self, tool: Tool, workload: Workload, folder: Path, url: str) -> None:
        self._tool = tool
        self._workload = workload
        self._folder = folder
        self._url = url
        self._command = tool.prepare(workload, folder)
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),  # so that every cache starts empty
            "LANG": "C.UTF-8",
            "ANTHROPIC_API_KEY": "dummy-key-for-loopback",
            "ANTHROPIC_BASE_URL": url,
            "OPENAI_API_KEY": "dummy-key-for-loopback",
            "OPENAI_BASE_URL": f"{url}/v1",
            "PROMPTFOO_DISABLE_TELEMETRY": "1",
            "PROMPTFOO_DISABLE_UPDATE": "1",
        }

    def run(self) -> Run:
        cost, asked = metered(self._command, self._folder, self._environment), tally(self._url)
        answers = self._workload.answers
        self._expect("answers and rulings", (asked.answers, asked.rulings), (answers, answers * len(CLAIMS)))
        if isinstance(self._tool, Skillbench):  # promptfoo limits tests rather than calls, which can only help it
            self._expect("most calls in flight", max(asked.most_in_flight, IN_FLIGHT), IN_FLIGHT)
        return Run(*cost, asked.calls)

    def rerun(self) -> Run:
        cost = metered(self._command, self._folder, self._environment)
        self._expect("calls in a rerun", tally(self._url).calls, 0)
        return Run(*cost, 0)

    def check_grades(self) -> None:
        self._expect("passes and fails", self._tool.grades(self._folder, self._environment), self._workload.grades)

    def help(self) -> Run:
        cost = metered([self._tool.program, "--help"], self._folder, self._environment)
        self._expect("usage lines", "Usage:" in (self._folder / "out.txt").read_text(), True)
        return Run(*cost, 0)

    def sdks_imported(self) -> set[str]:
        """By one more run, which is not timed."""
        metered(self._command, self._folder, self._environment | {"PYTHONPROFILEIMPORTTIME": "1"})
        imports = (self._folder / "err.txt").read_text()
        self._expect("a list of imports", "skillbench.engine" in imports, True)
        return set(_SDK.findall(imports))

    def _expect(self, what: str, found: object, expected: object) -> None:
        if found != expected:
            said = "".join((self._folder / name).read_text()[-2000:] for name in ("out.txt", "err.txt"))
            raise SystemExit(f"{said}\n{self._tool.name} did not do the work. Its {what}: {found}, not {expected}.")


@contextmanager
def bench(tool: Tool, workload: Workload) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, serving(workload.latency) as url:
        yield Bench(tool, workload, Path(folder), url)
