"""Which model answers and which judge, where the user has not said."""

from dataclasses import dataclass

from skillbench.core.errors import SkillbenchError
from skillbench.core.experiment import Arm, Model, Panel, Role
from skillbench.core.settings import Settings
from skillbench.core.suite import Overlay
from skillbench.providers import local
from skillbench.providers.catalog import SERVICES, resolve, variable


@dataclass(frozen=True)
class Cast:
    model: Model
    max_tokens: int
    panel: Panel  # without judges, judged assertions are skipped
    temperature: float | None
    notes: tuple[str, ...] = ()

    def arm(self, name: str, role: Role, overlay: Overlay | None = None) -> Arm:
        """Arms made here differ in the system prompt alone."""
        return Arm(
            name=name,
            role=role,
            model=self.model,
            max_tokens=self.max_tokens,
            temperature=self.temperature,
            overlay=overlay,
        )


def cast_for(settings: Settings) -> Cast:
    name = next(iter(settings.model), None) or _cheapest_with_a_key()
    model = resolve(name or _embedded_default())
    notes = []
    if name is None:
        notes.append(
            f"No API key is set, so a small local model answers: {local.DEFAULT_MODEL.rpartition('/')[2]}. "
            "What helps it may not help a larger one."
        )
    max_tokens = settings.max_tokens or model.usual_max_tokens
    names = () if settings.skip_judged else settings.judge_model or _default_judge(model)
    return Cast(model, max_tokens, _panel(names, settings), settings.temperature, tuple(notes))


def panel_for(settings: Settings) -> Panel:
    """The judges that a run would use, for checking them on their own."""
    answerer = next(iter(settings.model), None) or _cheapest_with_a_key()
    names = settings.judge_model or (_default_judge(resolve(answerer)) if answerer else ())
    if not names:
        raise SkillbenchError("There is no judge to check. Name one with --judge-model, or set a provider's API key.")
    return _panel(names, settings)


def _panel(names: tuple[str, ...], settings: Settings) -> Panel:
    judges = {judge.identity: judge for judge in (resolve(name, as_judge=True) for name in names)}
    return Panel(judges=tuple(judges.values()), votes=settings.judge_votes, check=not settings.no_judge_check)


def _default_judge(model: Model) -> tuple[str, ...]:
    if model.provider == "local":
        return ()
    return (f"{model.provider}/{SERVICES[model.provider].judge or model.id}",)


def _cheapest_with_a_key() -> str | None:
    return next((f"{name}/{each.cheapest}" for name, each in SERVICES.items() if variable(each.key_variable)), None)


def _embedded_default() -> str:
    if variable("CI"):
        other_way = (
            "name a local model yourself, with the `local` extra installed and "
            f"--model local/{local.DEFAULT_MODEL}. CI is set, so none is chosen for you: "
            "a missing secret must not publish a skill."
        )
    elif not local.is_installed():
        other_way = 'install the `local` extra (`pip install ".[local]"` in a clone) to use a small model with no key.'
    else:
        return f"local/{local.DEFAULT_MODEL}"
    raise SkillbenchError(f"No API key is set. Either set ANTHROPIC_API_KEY or OPENAI_API_KEY, or {other_way}")
