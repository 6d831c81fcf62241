"""Evals that say only in words that the skill must not fire, as in "Should not trigger. This is small talk"."""

import re
from collections.abc import Collection, Sequence

from skillbench.load import assertion_types as types
from skillbench.load import dialects
from skillbench.load.node import Node, fold, spellings

_LISTS = spellings("assertions expectations expected_behavior")
_VERB = re.compile("trigger|activate|invoke|fire|load")
_WHO = r"(?:(?:the|this) )?(?:/?(?P<%s>[\w:-]+) )??(?:skill )?"
# The clause must end there: "Does not trigger a rebuild" is about the answer.
_DENIAL = re.compile(
    rf"{_WHO % 'subject'}(?:should|must|does|did|is|was|do)(?: not|n['’]t) (?:be |auto-)?"
    rf"(?P<verb>{_VERB.pattern})(?:e?d)? {_WHO % 'object'}(?:$|(?:and|because|since|for|here) )"
)
_END_OF_SENTENCE = re.compile(r"\.(?!\w)|\n")
_END_OF_CLAUSE = re.compile(r"[;(—–]|: | - ")
_PLAIN_VERBS = ("trigger", "activate")  # these need neither subject nor object to be about a skill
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
    """Whether a clause of the first sentence says so."""
    opening = text[:_OPENING].lower().replace("`", "")
    if not _VERB.search(opening):  # by far the commonest case
        return False
    clauses = _END_OF_CLAUSE.split(_END_OF_SENTENCE.split(opening, 1)[0])
    matches = (_DENIAL.match(clause.partition(",")[0].strip() + " ") for clause in clauses)
    return any(_is_about_the_skill(match, names) for match in matches if match)


def _is_about_the_skill(match: re.Match[str], names: set[str]) -> bool:
    subject, target = (fold((match[part] or "").rpartition(":")[2]) for part in ("subject", "object"))
    others = {subject, target} - {"", "skill", *names}
    if "skill" in match[0] or not names.isdisjoint((subject, target)):
        return others <= _AGENTS
    return not others and match["verb"] in _PLAIN_VERBS
