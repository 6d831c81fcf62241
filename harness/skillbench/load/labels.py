"""The user's own labels, for testing a judge."""

import json
from pathlib import Path

from skillbench.core.errors import SkillbenchError
from skillbench.core.labels import Labelled
from skillbench.core.suite import JudgedAssertion, Task
from skillbench.core.text import encodable, shorten
from skillbench.load.table import Row, read_table

_COLUMNS = {
    "prompt": ("question", "input", "request"),
    "answer": ("output", "response"),
    "assertion": ("claim", "expectation", "criterion"),
    "label": ("human_label", "passed", "pass", "verdict"),
    "pass_examples": (),
    "fail_examples": (),
}
# Spreadsheets write their booleans in the user's language.
_TRUE = ("pass", "passed", "true", "yes", "y", "t", "1", "1.0", "wahr", "vrai", "verdadero", "verdadeiro", "vero")
_FALSE = ("fail", "failed", "false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso")
_LABELS = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)


def read_labels(path: Path) -> tuple[list[Labelled], int]:
    """The labelled rows, and the number whose label is still blank."""
    rows = read_table(path, _COLUMNS, required=("answer", "assertion", "label"))
    items = [_item(row, number) for number, row in enumerate(rows, 1) if _text(row, "label").strip()]
    if not items:
        raise SkillbenchError(f"{path} has no labelled rows. Write pass or fail in its label column.")
    return items, len(rows) - len(items)


def _item(row: Row, number: int) -> Labelled:
    label = _LABELS.get(_text(row, "label").strip().casefold())
    if label is None:
        raise SkillbenchError(f"{row.place}: the label '{shorten(_text(row, 'label'), 40)}' is neither pass nor fail.")
    for column in ("answer", "assertion"):
        if not _text(row, column).strip():
            raise SkillbenchError(f"{row.place}: the {column} is empty.")
    claim = JudgedAssertion(
        id=f"row-{number}",
        text=_text(row, "assertion").strip(),
        pass_examples=_examples(row, "pass_examples"),
        fail_examples=_examples(row, "fail_examples"),
    )
    return Labelled(Task(prompt=_text(row, "prompt")), _text(row, "answer"), claim, label)


def _text(row: Row, column: str) -> str:
    value = row.values.get(column)
    return "" if value is None else encodable(value if isinstance(value, str) else json.dumps(value))


def _examples(row: Row, column: str) -> tuple[str, ...]:
    """A JSON list, or one example as plain text."""
    text = _text(row, column)
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    if isinstance(listed, list):
        return tuple(encodable(str(each)) for each in listed)
    return (text,) if text.strip() else ()
