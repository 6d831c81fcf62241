import pytest

from skillbench.core.failures import Failure
from skillbench.core.suite import TextAssertion
from skillbench.graders import text
from skillbench.graders.text import TextGrader


def check(require, *operands, **options):
    return TextAssertion(id="a", text="", operands=operands, require=require, **options)


def pattern(require, *operands, **options):
    return check(require, *operands, is_pattern=True, **options)


@pytest.mark.parametrize(
    ("assertion", "passing", "failing"),
    [
        (check("all", "Delve"), "we DELVE in", "we dig in"),
        (check("none", "delve"), "we dig in", "Delve!"),
        (check("any", "cat", "dog"), "a dog", "a bird"),
        (check("all", "cat", "dog"), "dog and cat", "a dog"),
        (check("none", "cat", "dog"), "a bird", "a dog"),
        (check("all", "API", case_sensitive=True), "the API", "the api"),
        (check("all", 'it\'s "x"'), "It’s “x”", "its x"),
        (check("all", "it’s"), "it's", "its"),
        (check("all", "caf\u00e9"), "CAFE\u0301", "cafe"),
        (check("all", "straße"), "STRASSE", "strase"),
        (check("all", "a.c"), "a.c", "abc"),
        (pattern("all", r"\b20\d\d\b"), "in\n2031.", "20310"),
        (pattern("all", "Yes"), "oh Yes", "oh yes"),
        (pattern("all", "(?i)Yes"), "oh yes", "no"),
        (pattern("all", "^b"), "b\na", "a\nb"),
        (pattern("none", "—"), "a, b", "a — b"),
        (pattern("all", "^b$", by_line=True), "a\r\nb\r\nc", "ab"),
        (pattern("all", r"a\sb", by_line=True), "a b", "a\nb"),
    ],
)
def test_known_pass_and_known_fail(assertion, passing, failing):
    assert TextGrader().grade(assertion, passing).passed is True
    assert TextGrader().grade(assertion, failing).passed is False


@pytest.mark.parametrize(
    ("assertion", "passed"),
    [
        (check("all", "one"), True),
        (check("all", "three"), None),
        (check("all", "one", "three"), None),
        (check("any", "one", "three"), True),
        (check("none", "one"), False),
        (check("none", "three"), None),
        (pattern("all", r"\bone\b"), True),
        (pattern("all", r"\btwo\b"), None),
        (pattern("all", r"two$"), None),
        (pattern("all", r"(?s)\A.{0,100}\Z"), None),
        (pattern("all", r"^(?!.*three)"), None),
        (pattern("all", r"\$5"), True),
        (pattern("none", r"o\w+e"), False),
    ],
)
def test_a_cut_off_answer_keeps_only_what_is_certain(assertion, passed):
    grade = TextGrader().grade(assertion, "$5 one two", is_whole=False)
    assert (grade.passed, grade.failure) == (passed, Failure.CUT_OFF if passed is None else Failure.NONE)


@pytest.mark.parametrize("require", ["all", "none"])
def test_a_pattern_that_backtracks_without_end_is_ungraded_and_named(require, monkeypatch):
    monkeypatch.setattr(text, "PATTERN_SECONDS", 0.05)
    grade = TextGrader().grade(pattern(require, r"^(a|aa)+\1$"), "a" * 200 + "!")
    assert (grade.passed, grade.failure) == (None, Failure.PATTERN_TIMEOUT)
    assert r"^(a|aa)+\1$" in grade.reason


def test_spans_point_at_the_match():
    answer = "😀 ß\nIt’s here"
    for assertion in (check("all", "it's"), pattern("all", "It.s", by_line=True)):
        [(start, end)] = TextGrader().grade(assertion, answer).spans
        assert answer[start:end] == "It’s"
