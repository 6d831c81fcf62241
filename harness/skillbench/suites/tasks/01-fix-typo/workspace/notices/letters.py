from dataclasses import dataclass
from pathlib import Path

TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Letter:
    subject: str
    body: str


def _body(template, **values):
    return (TEMPLATES / f"{template}.txt").read_text(encoding="utf-8").format(**values)


def reminder(loan):
    return Letter("Your library book is due soon", _body("reminder", card=loan.card, title=loan.title, due=loan.due))


def overdue(loan, today):
    fine = f"${loan.fine_cents(today) / 100:.2f}"
    body = _body("overdue", card=loan.card, title=loan.title, due=loan.due, fine=fine)
    return Letter("Your library book is overdue", body)


def ready(card, title):
    return Letter("Libary reservation ready to collect", _body("ready", card=card, title=title))
