import unittest
from fractions import Fraction

import pantry
from pantry import quantities


class Parses(unittest.TestCase):
    def test_each_form(self):
        forms = {"12": (12, 1), "5/8": (5, 8), "9/4": (9, 4), "10 2/3": (32, 3), "0.1": (1, 10), "2.375": (19, 8)}
        for text, ratio in forms.items():
            for written in (text, f"  {text} "):
                with self.subTest(text=written):
                    quantity = quantities.parse_quantity(written)
                    self.assertIsInstance(quantity, Fraction)
                    self.assertEqual(quantity, Fraction(*ratio))

    def test_it_reads_whatever_format_quantity_writes(self):
        for quantity in (Fraction(top, bottom) for top in range(1, 40) for bottom in range(1, 17)):
            self.assertEqual(quantities.parse_quantity(quantities.format_quantity(quantity)), quantity)


class Conventions(unittest.TestCase):
    def test_bad_text_raises_quantity_error(self):
        malformed = ["", "  ", "some", "2 cups", "1/", "1/2/3", "1 2", "1/2 1/2", "1 1/2 3", "1.2.3", "nan"]
        impossible = ["1/0", "1 1/0", "0", "0.0", "0/4", "-2", "-1/2", "-1 1/2", "2 -1/2"]
        for text in malformed + impossible:
            with self.subTest(text=text), self.assertRaises(quantities.QuantityError):
                quantities.parse_quantity(text)

    def test_it_is_exported(self):
        self.assertIn("parse_quantity", pantry.__all__)
        self.assertIs(pantry.parse_quantity, quantities.parse_quantity)
