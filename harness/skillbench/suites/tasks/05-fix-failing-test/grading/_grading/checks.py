import unittest

from logbook.angles import parse_angle
from logbook.passage import Passage


class RootCause(unittest.TestCase):
    def test_every_hemisphere(self):
        for hemisphere, sign in {"N": 1, "S": -1, "E": 1, "W": -1}.items():
            for text, size in {"41 15.0": 41.25, "0 30.0": 0.5, "7 00.0": 7}.items():
                with self.subTest(angle=f"{text} {hemisphere}"):
                    self.assertAlmostEqual(parse_angle(f"{text} {hemisphere}"), sign * size)

    def test_impossible_angles_are_refused(self):
        for text in ("90 30.0 S", "90 30.0 N", "180 00.1 W", "12 75.0 S", "12 S"):
            with self.subTest(angle=text), self.assertRaises(ValueError):
                parse_angle(text)

    def test_a_passage_across_the_equator_and_the_meridian(self):
        fixes = ("0 20.0 N, 0 10.0 E", "0 15.0 S, 0 10.0 E", "0 15.0 S, 1 05.0 W")
        log = "\n".join(f"2024-01-0{day} 12:00, {fix}" for day, fix in enumerate(fixes, 1))
        self.assertAlmostEqual(Passage.from_log(log).miles, 110, places=1)
