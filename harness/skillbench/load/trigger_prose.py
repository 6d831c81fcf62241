"""Evals that say only in words that the skill must not fire, as in "Should not trigger. This is small talk."."""

import re
from collections.abc import Collection, Sequence

from skillbench.load import assertion_types as types
from skillbench.load import dialects
from skillbench.load.node import Node, fold, spellings

_LISTS = spellings("assertions expectations expected_behavior")
_SKILL = r"(?:(?:the|this) )?(?:[`/]?(?P<%s>[\w:-]+)`? )??(?:skill )?"
# Only an opening clause that ends there: "Does not trigger a rebuild" is about the answer.
_DENIAL = re.compile(
    rf"{_SKILL % 'subject'}(?:should|must|does|did|is|was|do)(?: not|n['’]t) (?:be |auto-)?"
    rf"(?:trigger|activate|invoke|fire|load)(?:e?d)? {_SKILL % 'object'}"
    r"(?:$|[.,;:(—–]|- |(?:and|because|since|for|here)\b)",
    re.I,
)
_VERB = re.compile("rigger|ctivat|nvok|fire|load", re.I)
_BEFORE_PUNCTUATION = re.compile(r"(?<=[\w`])(?=[.,;:—–](?!\w)|[—–]|$)")
_AGENTS = frozenset(spellings("agent model assistant claude response"))
_OPENING = 200


def denials(entries: Sequence[Node], skill_names: Collection[str]) -> list[Node | None]:
    """For each entry, the words that say so. If all had them they would mean something else."""
    names = {fold(name) for name in skill_names}
    found = [next((node for node in _openings(entry) if _denies(node.string, names)), None) for entry in entries]
    return [None] * len(found) if all(found) else found


def _openings(entry: Node) -> list[Node]:
    """The expected output and the first assertion, unless a key says that the skill should fire."""
    if any(node.truth for node in entry.each(dialects.SHOULD_TRIGGER)):
        return []
    firsts = (next(node.items) for node in entry.each(_LISTS))
    return [*entry.each(dialects.EXPECTED_OUTPUT), *(item.first(types.PROSE) or item for item in firsts)]


def _denies(text: str, names: set[str]) -> bool:
    match = _VERB.search(text, 0, _OPENING) and _DENIAL.match(_BEFORE_PUNCTUATION.sub(" ", text[:_OPENING]))
    if not match:
        return False
    subject, target = (fold((match[part] or "").rpartition(":")[2]) for part in ("subject", "object"))
    names_skill = "skill" in match[0].lower() or bool(target)
    return (subject in ("", "skill", *names) or (subject in _AGENTS and names_skill)) and target in (
        "",
        "skill",
        *names,
    )
