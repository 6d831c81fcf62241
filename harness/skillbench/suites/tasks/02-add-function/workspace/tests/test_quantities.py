import unittest
from fractions import Fraction

from pantry import QuantityError, format_quantity


class Formatting(unittest.TestCase):
    def test_whole_number(self):
        self.assertEqual(format_quantity(Fraction(2)), "2")

    def test_mixed_number(self):
        self.assertEqual(format_quantity(Fraction(7, 3)), "2 1/3")

    def test_zero_is_refused(self):
        with self.assertRaises(QuantityError):
            format_quantity(Fraction(0))
