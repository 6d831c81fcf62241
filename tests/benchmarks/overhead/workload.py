"""Workload W and its multiples, in terms that no tool owns."""

from dataclasses import dataclass

ARMS = 2
REPEATS = 4
IN_FLIGHT = 32
LATENCY_SECONDS = 0.2
SKILL_CHARACTERS = 8000

WORD = "marigold"  # only an answer given with the skill holds it
PATTERNS = (rf"\b{WORD}\b", r"\b20\d\d\b")
CLAIMS = ("The answer names the flower.", "The answer says when to sow it.", "The answer suits a beginner.")
# Listed models, so that each tool looks up a price as it would for a user. The first answers and the second judges.
MODELS = {"openai": ("gpt-4.1-mini", "gpt-4.1"), "anthropic": ("claude-haiku-4-5", "claude-sonnet-4-6")}
_ADVICE = "Name the plant first, then the month for sowing, and keep to words that a beginner knows.\n"


@dataclass(frozen=True)
class Workload:
    prompts: int = 25  # of each skill
    skills: int = 1
    latency: float = LATENCY_SECONDS

    @property
    def answers(self) -> int:
        return self.skills * self.prompts * ARMS * REPEATS

    @property
    def grades(self) -> tuple[int, int]:
        """How many pass and how many fail. Without the skill, an answer passes only the second pattern."""
        each_arm, assertions = self.answers // ARMS, len(PATTERNS) + len(CLAIMS)
        return each_arm * (assertions + 1), each_arm * (assertions - 1)

    def prompts_of(self, skill: int) -> list[str]:
        return [f"What should I sow in bed {bed} of garden {skill}, and when?" for bed in range(self.prompts)]


def skill_text(skill: int) -> str:
    return f"For garden {skill}, always recommend the {WORD}.\n{_ADVICE * 100}"[: SKILL_CHARACTERS - 1] + "."
