import unittest

from logbook.angles import parse_angle


class Angles(unittest.TestCase):
    def test_minutes_are_sixtieths(self):
        self.assertAlmostEqual(parse_angle("54 19.5 N"), 54.325)

    def test_west_is_negative(self):
        self.assertAlmostEqual(parse_angle("20 00.0 W"), -20)

    def test_sixty_minutes_is_refused(self):
        with self.assertRaises(ValueError):
            parse_angle("10 60.0 E")
