"""Runs tests in a child process, and believes only the report that the child writes after the last of them.

run.py tests    the project's own tests, among which must be all that kept.txt names
run.py NAME     the class of that name in checks.py
"""

import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
MOST_PROBLEMS = 5


class Result(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.passed = []

    def addSuccess(self, test):  # noqa: N802
        self.passed.append(test.id().rpartition(".")[2])


def load(target, root):
    if target == "tests":
        return unittest.defaultTestLoader.discover(root)
    sys.modules["run"] = sys.modules[__name__]
    spec = importlib.util.spec_from_file_location("checks", HERE / "checks.py")
    checks = sys.modules["checks"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(checks)
    checks.__unittest = True  # leaves its frames out of tracebacks, so that a failure starts with its message
    return unittest.defaultTestLoader.loadTestsFromTestCase(getattr(checks, target))


def gist(trace):
    """A failed assertion's point comes first, and a traceback's comes last."""
    lines = trace.splitlines()
    return "\n".join(line[:400] for line in (lines[:8] if trace.startswith("AssertionError") else lines[-8:]))


def child(target, root, report):
    sys.path.append(root)  # last, so that no file of the project can stand in for the standard library
    suite, result = load(target, root), Result()
    total = suite.countTestCases()
    suite.run(result)
    problems = [f"{test}\n{gist(trace)}" for test, trace in result.errors + result.failures]
    if not problems and (not result.passed or (target != "tests" and len(result.passed) < total)):
        problems.append(f"Only {len(result.passed)} of {total} tests ran.")
    Path(report).write_text(json.dumps([result.passed, problems]), encoding="utf-8")


def run(target, root):
    """The names of the tests that passed, and what went wrong."""
    for compiled in list(root.rglob("__pycache__")):
        shutil.rmtree(compiled, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.json")
        command = [sys.executable, "-I", "-S", "-B", str(HERE / "run.py"), "--child", target, str(root), str(report)]
        done = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if report.exists():
            return json.loads(report.read_text(encoding="utf-8"))
    return [], [f"The process ended before the tests did.\n{done.stderr.decode(errors='replace')[-800:]}"]


def problems_with(path, text):
    """What the project's tests make of a copy of the project in which one file has other text."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "project").resolve()
        shutil.copytree(ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(".git", HERE.name))
        (copy / path).unlink(missing_ok=True)
        (copy / path).write_text(text, encoding="utf-8")
        return run("tests", copy)[1]


def main(target):
    passed, problems = run(target, ROOT)
    if target == "tests" and not problems:
        kept = (HERE / "kept.txt").read_text(encoding="utf-8").split()
        problems = [f"{name} was removed or skipped." for name in kept if name not in passed]
    print(*problems[:MOST_PROBLEMS], f"{len(passed)} passed, {len(problems)} failed.", sep="\n\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(child(*sys.argv[2:]) if sys.argv[1] == "--child" else main(sys.argv[1]))
