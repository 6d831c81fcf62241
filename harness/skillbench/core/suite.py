"""Cases and their assertions, whatever file they came from."""

from typing import Annotated, Literal

from pydantic import Field

from skillbench.core.base import Frozen, digest


class _Named(Frozen):
    id: str
    text: str

    @property
    def label(self) -> str:
        """The id where the author gave a telling one, and otherwise the text."""
        is_a_name = sum(letter.isalpha() for letter in self.id) > 2 and not self.id[-1].isdigit()
        return self.id if is_a_name else self.text


class TextAssertion(_Named):
    """Literal text or patterns, checked without a model."""

    kind: Literal["text"] = "text"
    operands: tuple[str, ...]
    require: Literal["all", "any", "none"]
    is_pattern: bool = False
    case_sensitive: bool = False  # literals only; a pattern gives its own flags
    by_line: bool = False  # patterns only: a match lies within one line, as with grep


class JudgedAssertion(_Named):
    """A claim that the judge finds true (a pass) or false of an answer."""

    kind: Literal["judge"] = "judge"
    pass_examples: tuple[str, ...] = ()
    fail_examples: tuple[str, ...] = ()


class Dimension(Frozen):
    name: str
    description: str = ""


class RubricAssertion(_Named):
    """Criteria (in `text`) scored from 1 to `scale` on each dimension. A mean of `threshold` or more passes."""

    kind: Literal["rubric"] = "rubric"
    dimensions: tuple[Dimension, ...] = (Dimension(name="overall"),)
    steps: tuple[str, ...] = ()  # the judge writes them once if none are given
    scale: int = 5
    threshold: float = 4


class AgentAssertion(_Named):
    """A check on files or on a transcript, which a single reply does not have."""

    kind: Literal["agent"] = "agent"
    needs: Literal["files", "transcript"]


Assertion = Annotated[TextAssertion | JudgedAssertion | RubricAssertion | AgentAssertion, Field(discriminator="kind")]
Claim = JudgedAssertion | RubricAssertion


class Fixture(Frozen):
    """A file given with the prompt. `content` is text, base64 for an image, and a digest for other bytes."""

    name: str
    kind: Literal["text", "image", "binary"]
    content: str
    media_type: str = "text/plain"


class Task(Frozen):
    """All that an agent may see of a case."""

    prompt: str
    context: str = ""
    fixtures: tuple[Fixture, ...] = ()


class Case(Frozen):
    """One eval. Its id is unique in the suite, and its assertions' ids are unique in the case."""

    id: str | int
    task: Task
    assertions: tuple[Assertion, ...]
    weight: float = 1

    @property
    def claims(self) -> tuple[Claim, ...]:
        return tuple(each for each in self.assertions if isinstance(each, Claim))


class Suite(Frozen):
    name: str
    cases: tuple[Case, ...]
    notes: tuple[str, ...] = ()  # how the file was read, where a report should say so

    @property
    def digest(self) -> str:
        return digest(self.cases)


class OmittedFile(Frozen):
    path: str
    reason: str


class Overlay(Frozen):
    """The skill under test, as the system prompt that it becomes."""

    text: str
    digest: str  # of SKILL.md and every file that it refers to, whatever their line ends
    included: tuple[str, ...] = ()
    omitted: tuple[OmittedFile, ...] = ()


class Problem(Frozen):
    level: Literal["error", "warning"]
    message: str
    file: str = ""
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        return f"{place}: {self.message}" if place else self.message
