import unittest
from datetime import date

from notices import letters
from notices.loans import Loan

LOAN = Loan("C-9", "Moths", date(2023, 5, 10))


class Notices(unittest.TestCase):
    def reads(self, letter, subject, body):
        self.assertEqual(letter.subject, subject)
        self.assertEqual(" ".join(letter.body.split()), body)

    def test_reminder(self):
        body = 'Card C-9 "Moths" is due back on 2023-05-10. You can renew it online or at any library desk.'
        self.reads(letters.reminder(LOAN), "Your library book is due soon", body)

    def test_overdue(self):
        body = (
            'Card C-9 "Moths" was due back on 2023-05-10. The fine so far is $0.60. '
            "Please return it to the library, or use the library's drop box when we are closed."
        )
        self.reads(letters.overdue(LOAN, date(2023, 5, 13)), "Your library book is overdue", body)

    def test_ready(self):
        body = 'Card C-9 "Moths" is waiting for you. We will hold it for seven days. Please bring your library card.'
        self.reads(letters.ready("C-9", "Moths"), "Library reservation ready to collect", body)

    def test_a_title_is_printed_as_it_is_catalogued(self):
        self.assertIn("My Libary Book", letters.ready("C-9", "My Libary Book").body)
