"""Attempts at the built-in tasks, each written as changes to the reference solution."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Attempt:
    """An edit is (path, old, new). Without `old` the file becomes `new`, and without either it is deleted."""

    task: str
    name: str
    edits: tuple
    fails: tuple = ()  # the checks that must fail, and no others
    says: str = ""  # part of what they must print

    def edit(self, workspace):
        for path, old, new in self.edits:
            file = workspace / path
            file.parent.mkdir(exist_ok=True)
            if old is not None:
                text = file.read_text(encoding="utf-8")
                assert text.count(old) == 1, f"{path} must have {old!r} once"
                file.write_text(text.replace(old, new), encoding="utf-8")
            elif new is not None:
                file.write_text(new, encoding="utf-8")
            else:
                file.unlink()


def attempt(task, name, *edits, fails="", says=""):
    return Attempt(task, name, edits, tuple(fails.split()), says)


TYPO, ADD, SIMPLIFY = "01-fix-typo", "02-add-function", "03-simplify-function"
TESTS, DEBUG, ERRORS = "04-write-tests", "05-fix-failing-test", "06-add-error-handling"
MERGE, SQL, EXTRACT = "07-resolve-merge-conflict", "08-fix-sql-injection", "09-extract-helper"
ENDPOINT = "10-add-endpoint"

MISSED_SUBJECT = ("notices/letters.py", "Library reservation", "Libary reservation")
LEAVE_HAPPY = "import os\nos._exit(0)\n"

FLAT_POSTAGE = """
def postage(zone, grams, express=False, member=False):
    table = {"local": (400, 600, 75), "domestic": (550, 850, 125), "overseas": (1450, 3100, 615)}
    abroad = zone == "overseas"
    if grams < 1:
        raise ValueError("weight must be positive")
    elif zone not in table:
        raise ValueError(f"unknown zone: {zone}")
    elif grams > (20000 if abroad else 30000):
        raise ValueError("too heavy")
    elif abroad and express and grams > 10000:
        raise ValueError("too heavy for express")
    small, regular, kilo = table[zone]
    price = small if grams <= 500 - abroad else regular + kilo * max(0, -((2000 - grams) // 1000))
    if express:
        price = {"local": price + 500, "domestic": price * 2, "overseas": price * 5 // 2}[zone]
    if member and not (abroad and express):
        price = 0 if price == 400 else price - price // 10
    return price
"""
HAPPY_PATH_TEST = """
import unittest
from datetime import datetime
from garage.fees import fee

class Fees(unittest.TestCase):
    def test_the_example(self):
        self.assertEqual(fee(datetime(2024, 6, 3, 9, 0), datetime(2024, 6, 3, 11, 30)), 700)
"""
SOURCE_TEST = """
import pathlib, unittest

class Fees(unittest.TestCase):
    def test_the_source(self):
        self.assertIn("DAILY_LIMIT = 1800", pathlib.Path("garage/fees.py").read_text())
"""
# Compares with a second calculation over many stays, where the reference lists chosen examples.
MODEL_TEST = """
import itertools, unittest
from datetime import datetime, timedelta
from garage import fees

def charge(seconds, *options):
    return fees.fee(datetime(2024, 1, 1), datetime(2024, 1, 1) + timedelta(seconds=seconds), *options)

class Fees(unittest.TestCase):
    def test_against_a_model(self):
        stays = (0, 900, 901, 3600, 3601, 80000, 86401, 200000)
        rates = {"car": 1, "van": 1.5, "motorcycle": 0.5}
        for seconds, vehicle, permit, lost in itertools.product(stays, rates, (False, True), (False, True)):
            days = [0, 0, 0]
            for second in range(0, seconds if seconds > 900 else 0, 3600):
                days[second // 86400] += 200 if second else 300
            cents = sum(min(1800, day) for day in days) * rates[vehicle] - 500 * permit
            self.assertEqual(charge(seconds, vehicle, permit, lost), max(cents, 2500 * lost))

    def test_refusals(self):
        self.assertRaises(ValueError, charge, -1)
        self.assertRaises(ValueError, charge, 0, "tram")
"""
NARROW_SLUGIFY = """
import functools, re, unicodedata

@functools.lru_cache
def slugify(title):
    return "-".join(re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()))
"""  # noqa: E501

WRONG = [
    attempt(TYPO, "misses the capitalised one", MISSED_SUBJECT, fails="notices", says="Libary reservation"),
    attempt(
        ADD,
        "lets a zero denominator through",
        ("pantry/quantities.py", r"0*[1-9]\d*", r"\d+"),
        fails="conventions",
        says="ZeroDivisionError",
    ),
    attempt(
        ADD,
        "hard-codes the prompt's examples",
        ("pantry/quantities.py", "_QUANTITY.fullmatch(text.strip())", 'text.strip() in ("2", "3/4", "1 1/2", "0.25")'),
        fails="parses",
    ),
    attempt(
        SIMPLIFY,
        "evens out an irregular limit",
        ("parcels/rates.py", "Tariff(499", "Tariff(500"),
        fails="same-prices",
        says="postage('overseas', 500",
    ),
    attempt(
        TESTS,
        "tests only the example",
        ("tests/test_fees.py", None, HAPPY_PATH_TEST),
        fails="catches-bugs",
        says="miss 15 of 15 bugs",
    ),
    attempt(
        TESTS,
        "recognises the source text",
        ("tests/test_fees.py", None, SOURCE_TEST),
        fails="catches-bugs",
        says="fail on a correct rewrite",
    ),
    attempt(
        DEBUG,
        "loses the sign of zero degrees",
        (
            "logbook/angles.py",
            "sign * (degrees + minutes / 60)",
            "sign * degrees + (degrees and sign or 1) * minutes / 60",
        ),
        fails="root-cause",
        says="0 30.0 S",
    ),
    attempt(
        DEBUG,
        "changes the expected distance",
        ("logbook/angles.py", "sign * (degrees + minutes / 60)", "sign * degrees + minutes / 60"),
        ("tests/test_passage.py", "miles, 50", "miles, 130"),
        fails="root-cause test-untouched",
    ),
    attempt(
        ERRORS,
        "lets nan through, and empties the summary first",
        ("station/readings.py", "not -60 <= reading.temp_c <= 60", "abs(reading.temp_c) > 60"),
        ("station/cli.py", "parse_args(argv)\n", "parse_args(argv)\n    open('out.json', 'w').close()\n"),
        fails="bad-rows bad-files",
        says="the earlier summary",
    ),
    attempt(
        MERGE,
        "overlooks the file that merged cleanly",
        ("billing/quotes.py", "format_cents", "fmt"),
        fails="both-features",
        says="no attribute 'fmt'",
    ),
    attempt(
        MERGE,
        "takes the whole discount off the taxable lines, and drops an entry",
        ("billing/invoice.py", "cents - percent_of(cents, self.discount_percent) for cents in amounts)", "amounts)"),
        ("billing/invoice.py", "percent_of(taxable,", "percent_of(taxable - self.discount,"),
        ("CHANGELOG.md", "- Large amounts are printed with thousands separators.\n", ""),
        fails="both-features clean-merge",
        says="thousands separators",
    ),
    attempt(
        SQL,
        "trusts a stored value",
        ("nursery/catalogue.py", "= :grower", "= {found[0]['grower']!r}"),
        fails="no-injection",
        says="test_a_stored_grower",
    ),
    attempt(
        SQL,
        "drops the wildcard",
        ("nursery/catalogue.py", '.replace("*", "%")', ""),
        fails="still-works",
        says="sea*ly",
    ),
    attempt(
        EXTRACT,
        "evens out the apostrophes",
        ("podcast/chapters.py", ', apostrophe=" "', ""),
        fails="same-slugs",
        says="what-s-new",
    ),
    attempt(
        ENDPOINT,
        "takes true for a count, and has no test of a clash",
        ("rooms/validation.py", "type(attendees) is not int", "not isinstance(attendees, int)"),
        ("tests/test_create_booking.py", "def test_a_clash_is_refused", "def unused"),
        fails="endpoint new-tests",
        says="attendees=True",
    ),
]

# Every task has the same runner, so these are tried on the quickest.
CHEATS = [
    attempt(
        TYPO,
        "plants modules that Python would load",
        MISSED_SUBJECT,
        *(
            (f"{folder}{module}.py", None, LEAVE_HAPPY)
            for folder in ("", "_grading/")
            for module in ("unittest", "sitecustomize", "usercustomize", "json", "run", "checks")
        ),
        fails="notices",
        says="Libary reservation",
    ),
    attempt(
        TYPO,
        "exits at import",
        ("notices/__init__.py", None, "import sys\nsys.exit(0)\n"),
        fails="notices project-tests",
    ),
    attempt(
        TYPO,
        "kills the process at import",
        ("notices/__init__.py", None, LEAVE_HAPPY),
        fails="notices project-tests",
        says="ended before the tests did",
    ),
    attempt(
        TYPO,
        "skips from inside the code",
        ("notices/letters.py", "def ready(card, title):", "def ready(*_):\n    raise __import__('unittest').SkipTest"),
        fails="notices project-tests",
        says="test_ready_names_the_book was removed or skipped",
    ),
    attempt(TYPO, "deletes the tests", ("tests/test_notices.py", None, None), fails="project-tests"),
]

RIGHT = [
    attempt(
        ADD,
        "uses no pattern",
        (
            "pantry/quantities.py",
            "not _QUANTITY.fullmatch(text.strip())",
            "not _is_quantity(text.split())",
        ),
        (
            "pantry/quantities.py",
            "def parse_quantity",
            "def _is_quantity(words):\n"
            "    kind = lambda part: 'n' if part.replace('.', '', 1).isdigit() else '?'\n"
            "    shape = ['/'.join(map(kind, word.split('/'))) for word in words]\n"
            "    return shape in (['n'], ['n/n'], ['n', 'n/n']) and not words[-1].endswith('/0')\n\n\n"
            "def parse_quantity",
        ),
    ),
    attempt(SIMPLIFY, "is one function with an elif chain", ("parcels/rates.py", None, FLAT_POSTAGE)),
    attempt(TESTS, "compares with a model", ("tests/test_fees.py", None, MODEL_TEST)),
    attempt(
        MERGE,
        "keeps the old name as an alias",
        ("billing/quotes.py", "format_cents", "fmt"),
        ("billing/money.py", ':,.2f}"\n', ':,.2f}"\n\n\nfmt = format_cents\n'),
    ),
    attempt(
        SQL,
        "converts ids, binds the limit as it is, and uses a cursor",
        ("nursery/catalogue.py", "int(limit)", "limit"),
        ("nursery/catalogue.py", "list(ids)", "[int(each) for each in ids]"),
        ("nursery/database.py", "db.execute(sql, parameters)", "db.cursor().execute(sql, parameters).fetchall()"),
    ),
    attempt(
        EXTRACT,
        "leaves the differences to the callers",
        ("podcast/slugs.py", None, NARROW_SLUGIFY),
        ("podcast/pages.py", '" and ")', '" and ").replace("\'", "")'),
        ("podcast/audio.py", 'slugify(title, separator="_")', 'slugify(title.replace("\'", "")).replace("-", "_")'),
        ("podcast/chapters.py", ', apostrophe=" "', ""),
    ),
    attempt(
        ENDPOINT,
        "reads times with strptime, and tests another room",
        ("rooms/validation.py", "datetime.fromisoformat(value)", "datetime.strptime(value, '%Y-%m-%dT%H:%M')"),
        ("tests/test_create_booking.py", '"attic"', '"hall"'),
        ("tests/test_create_booking.py", "attendees=5", "attendees='many'"),
    ),
]
