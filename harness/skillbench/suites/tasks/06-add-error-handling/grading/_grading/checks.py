import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from run import ROOT

HEADER = b"time,temp_c,rain_mm\n"
GOOD = b"2023-02-01T06:00,-60,0\n2023-02-01T14:00,60,2.5\n"
SUMMARY = {"2023-02-01": {"low": -60, "high": 60, "rain": 2.5}}
EARLIER = '{"2023-01-31": {"low": 1, "high": 2, "rain": 0}}'
START = f"import runpy, sys; sys.path.append({str(ROOT)!r}); runpy.run_module('station', run_name='__main__')"


class Job(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.summary = self.folder / "out.json"
        self.summary.write_text(EARLIER)

    def job(self, content, status, log="log.csv", summary="out.json"):
        """Runs the job, and returns the lines on standard error."""
        (self.folder / "log.csv").write_bytes(content)
        command = [sys.executable, "-I", "-c", START, log, summary]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, f"exit status, after {done.stderr[-300:]!r}")
        self.assertEqual(done.stdout, "", "standard output")
        return done.stderr.splitlines()


class BadRows(Job):
    def warned_lines(self, content):
        said = self.job(content, status=0)
        for line in said:
            self.assertRegex(line, r"^warning: log\.csv:\d+: \S")
        self.assertEqual(json.loads(self.summary.read_text()), SUMMARY)
        return sorted(int(re.search(r"\d+", line)[0]) for line in said)

    def test_a_good_log_gives_no_warning(self):
        log = b"rain_mm,wind,time,temp_c\n0,,2023-02-01T06:00,-60\n\n2.5,nan,2023-02-01T14:00,60\n"
        self.assertEqual(self.warned_lines(log), [])

    def test_each_kind_of_bad_row(self):
        values = [",warm,1", ",,1", ",nan,1", ",-999,1", ",60.1,1", ",5,", ",5,nan", ",5,inf", ",5,-0.1", ",5", ""]
        rows = [f"2023-02-01T09:00{each}\n" for each in values] + ["2023-02-30T09:00,5,1\n", ",5,1\n"]
        self.assertEqual(self.warned_lines(HEADER + "".join(rows).encode() + GOOD), list(range(2, len(rows) + 2)))

    def test_blank_lines_count_towards_the_line_number(self):
        self.assertEqual(self.warned_lines(HEADER + b"\n" + GOOD + b"\n\n2023-02-0"), [7])


class BadFiles(Job):
    def fails(self, content, blamed="log.csv", **paths):
        said = [line for line in self.job(content, status=2, **paths) if not line.startswith("warning: ")]
        self.assertEqual(len(said), 1, f"lines other than warnings: {said}")
        self.assertRegex(said[0], rf"^error: {re.escape(blamed)}: \S")
        self.assertEqual(self.summary.read_text(), EARLIER, "the earlier summary")

    def test_a_missing_log(self):
        self.fails(b"", "absent.csv", log="absent.csv")

    def test_a_folder_for_a_log(self):
        (self.folder / "logs").mkdir()
        self.fails(b"", "logs", log="logs")

    def test_an_empty_log(self):
        self.fails(b"")

    def test_a_log_in_another_encoding(self):
        self.fails((HEADER + GOOD).decode().encode("utf-16"))

    def test_a_missing_column(self):
        self.fails(b"time,temp_c\n2023-02-01T06:00,4\n")

    def test_no_good_rows(self):
        self.fails(HEADER + b"2023-02-01T06:00,-999,0\n")

    def test_a_summary_that_cannot_be_written(self):
        self.fails(HEADER + GOOD, "log.csv/out.json", summary="log.csv/out.json")
