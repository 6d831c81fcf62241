import json
import tempfile
import unittest
from datetime import datetime
from pathlib import Path

from station.cli import main
from station.readings import Reading
from station.summary import by_day

SAMPLE = Path(__file__).parent.parent / "samples" / "june.csv"


class Summary(unittest.TestCase):
    def test_days_are_in_order(self):
        readings = [Reading(datetime.fromisoformat(f"2024-06-0{day}T12:00"), 10, 0) for day in (2, 1)]
        self.assertEqual(list(by_day(readings)), ["2024-06-01", "2024-06-02"])

    def test_the_sample_is_summarised(self):
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "summary.json")
            self.assertEqual(main([str(SAMPLE), str(out)]), 0)
            self.assertEqual(json.loads(out.read_text())["2024-06-02"], {"low": 9.5, "high": 15.5, "rain": 3.6})
