import unittest
from datetime import date

from notices import letters
from notices.loans import Loan

LOAN = Loan("B-1042", "Tides and Harbours", date(2024, 3, 1))


class Fines(unittest.TestCase):
    def test_no_fine_on_the_due_date(self):
        self.assertEqual(LOAN.fine_cents(date(2024, 3, 1)), 0)

    def test_fine_is_capped(self):
        self.assertEqual(LOAN.fine_cents(date(2024, 9, 1)), 500)


class Letters(unittest.TestCase):
    def test_reminder_gives_the_date(self):
        self.assertIn("2024-03-01", letters.reminder(LOAN).body)

    def test_overdue_gives_the_fine(self):
        self.assertIn("$1.00", letters.overdue(LOAN, date(2024, 3, 6)).body)

    def test_ready_names_the_book(self):
        self.assertIn("Knots", letters.ready("B-7", "Knots").body)
