"""Text in a CSV cell, where a spreadsheet would run it if it began like a formula."""

import re

_LOOKS_LIKE_A_FORMULA = re.compile(r"'*\s*[\t\r=+\-@＝＋－＠]")


def to_cell(text: str) -> str:
    return "'" + text if _LOOKS_LIKE_A_FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _LOOKS_LIKE_A_FORMULA.match(cell) else cell
