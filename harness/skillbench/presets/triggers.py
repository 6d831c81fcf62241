"""Does the agent load the skill when it should, and only then? One arm, with the skill installed."""

from collections.abc import Sequence

from skillbench.core.experiment import Study
from skillbench.core.prompts import starting_files
from skillbench.core.settings import Settings
from skillbench.core.suite import Case, Suite, TextAssertion, TraceAssertion
from skillbench.load.trigger_cases import TriggerCase, Triggers
from skillbench.presets.delivery import Package
from skillbench.presets.entrants import entrants_study
from skillbench.presets.models import Cast

USUAL_RUNS = 3
USUAL_TURNS = 5  # an agent that has not loaded a skill by then rarely does, and the rest would be paid for


def triggers_study(triggers: Triggers, skill: Package, path: str, casts: Sequence[Cast], settings: Settings) -> Study:
    worker, cases = casts[0].worker, tuple(_case(each, skill) for each in triggers.cases)
    suite = Suite(name=skill.name, cases=cases, notes=(*skill.notes("install", worker), *triggers.notes))
    study = entrants_study(
        suite, path, casts, settings, settings.runs or USUAL_RUNS, skill.delivered("install", worker)
    )
    # As strict as against a baseline, or a provider that hangs would pass for a skill that kept quiet.
    return study.model_copy(update={"arms": tuple(arm.model_copy(update={"is_compared": True}) for arm in study.arms)})


def _case(given: TriggerCase, skill: Package) -> Case:
    # Agents spell a skill's name in their own ways, so it is matched only where there is another to load.
    has_others = any(each.name.endswith("SKILL.md") for each in starting_files(given.task))
    named = TextAssertion(id="name", text=skill.folder_name, operands=(skill.folder_name,), require="all")
    loads = TraceAssertion(
        id="loads" if given.should_trigger else "does-not-load",
        text=f"The agent {'loads' if given.should_trigger else 'does not load'} the skill.",
        tool="skill",
        used=given.should_trigger,
        match=named if has_others else None,
    )
    return Case(id=given.id, task=given.task, assertions=(loads,))
