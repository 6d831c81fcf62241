import unittest

from billing.invoice import Invoice, Line
from billing.printing import render

POSTERS = Line("Posters", 10, 450)


class Invoices(unittest.TestCase):
    def test_printing(self):
        self.assertEqual(render(Invoice([POSTERS])), "10 x Posters: $45.00\nTax: $3.60\nTotal: $48.60")

    def test_total_includes_tax(self):
        self.assertEqual(Invoice([POSTERS]).total, 4860)

    def test_exempt_lines_are_not_taxed(self):
        self.assertEqual(Invoice([POSTERS, Line("Postage", 1, 900, exempt=True)]).tax, 360)
