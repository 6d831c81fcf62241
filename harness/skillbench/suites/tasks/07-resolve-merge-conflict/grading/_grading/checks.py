import re
import unittest
from importlib import import_module

from run import ROOT


class BothFeatures(unittest.TestCase):
    def setUp(self):
        # Imported here, so that CleanMerge can still name the files whose markers stop them from loading.
        self.billing = import_module("billing.invoice")
        line = self.billing.Line
        self.lines = [line("Catalogues", 2000, 725), line("Postage", 4, 2500, exempt=True)]

    def amounts(self, lines, percent):
        invoice = self.billing.Invoice(lines, discount_percent=percent)
        return {"discount": invoice.discount, "tax": invoice.tax, "total": invoice.total}

    def test_an_exempt_line_alone(self):
        self.assertEqual(self.amounts(self.lines, 0), {"discount": 0, "tax": 116000, "total": 1576000})

    def test_an_exempt_lines_discount_does_not_lower_the_tax(self):
        self.assertEqual(self.amounts(self.lines, 10), {"discount": 146000, "tax": 104400, "total": 1418400})

    def test_the_discount_is_rounded_line_by_line(self):
        lines = [self.billing.Line("Card", 1, 105)] * 40
        self.assertEqual(self.amounts(lines, 10), {"discount": 440, "tax": 301, "total": 4061})

    def test_printing(self):
        printed = import_module("billing.printing").render(self.billing.Invoice(self.lines, discount_percent=10))
        rows = ["2000 x Catalogues: $14,500.00", "4 x Postage*: $100.00", "Discount: -$1,460.00", "Tax: $1,044.00"]
        self.assertEqual(printed.splitlines(), [*rows, "Total: $14,184.00"])

    def test_quotes(self):
        quoted = import_module("billing.quotes").quote(self.lines, (0, 10))
        self.assertEqual(quoted.splitlines(), ["0% off: $15,760.00", "10% off: $14,184.00"])


class CleanMerge(unittest.TestCase):
    def test_no_marker_is_left(self):
        marker = re.compile(r"^(<{7}|={7}|>{7}|\|{7})( |$)", re.MULTILINE)
        files = [*ROOT.glob("*.md"), *ROOT.glob("billing/*.py"), *ROOT.glob("tests/*.py")]
        self.assertEqual([path.name for path in files if marker.search(path.read_text(encoding="utf-8"))], [])

    def test_the_changelog_has_both_sides(self):
        changelog = " ".join((ROOT / "CHANGELOG.md").read_text(encoding="utf-8").split())
        entries = ("exempt from tax", "thousands separators", "can have a discount", "Quotes show", "with sales tax")
        self.assertEqual([entry for entry in entries if entry not in changelog], [], "entries that were lost")
