import unittest

from garage.display import amount_line


class Display(unittest.TestCase):
    def test_amount_is_right_aligned(self):
        self.assertEqual(amount_line(1250), "PAY       $12.50")

    def test_nothing_to_pay(self):
        self.assertEqual(amount_line(0).strip(), "NO CHARGE")
