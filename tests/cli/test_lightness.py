"""What a run must not import, since importing it would take longer than all the rest."""

import re

from tests.support.project import JUDGED, SAYS_IT, finish

SDKS = {"anthropic", "openai"}
NUMERICS = {"numpy", "scipy"}


def imported_by_a_run(project):
    result = finish(project.spawn("run", "--json"))
    assert result.skill["publish"]
    return set(re.findall(r"^import time:.*\| +(\w+)", result.err, re.M))


def test_a_run_imports_one_sdk_and_a_cached_rerun_none(project, either, monkeypatch):
    project.skill(assertions=[SAYS_IT, JUDGED])
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    assert imported_by_a_run(project) & (SDKS | NUMERICS) == {either.calls[0].protocol}

    either.calls.clear()
    assert (imported_by_a_run(project) & (SDKS | NUMERICS), either.calls) == (set(), [])
