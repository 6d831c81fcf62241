import unittest

from logbook.passage import Passage

BALTIC = """
2024-07-06 08:00, 54 30.0 N, 10 20.0 E
2024-07-06 12:00, 54 50.0 N, 10 20.0 E
"""
TASMAN = """
2024-11-02 06:00, 33 50.0 S, 151 30.0 E
2024-11-02 10:00, 34 10.0 S, 151 30.0 E
2024-11-02 15:00, 34 40.0 S, 151 30.0 E
"""


class Passages(unittest.TestCase):
    def test_northern_passage(self):
        self.assertAlmostEqual(Passage.from_log(BALTIC).miles, 20, places=1)

    def test_average_speed(self):
        self.assertAlmostEqual(Passage.from_log(BALTIC).knots, 5, places=1)

    def test_southern_passage(self):
        self.assertAlmostEqual(Passage.from_log(TASMAN).miles, 50, places=1)
