"""`list`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument

from skillbench.cli import options
from skillbench.cli.output import console, print_json
from skillbench.core.errors import SkillbenchError

_KINDS = ("suites", "cases", "runs")


def list_things(
    words: Annotated[
        list[str] | None,
        Argument(metavar="[suites|cases|runs] [PATH]...", help="Default: suites and runs; with a PATH, its cases."),
    ] = None,
    skill: options.Skills = None,
    reports_dir: options.ReportsDir = None,
    as_json: options.AsJson = False,
) -> None:
    """List suites, their cases, or stored runs."""
    settings = options.settings_from(locals())
    from skillbench.api.listing import list_runs, list_suites
    from skillbench.core.base import FORMAT
    from skillbench.render.listing import cases_table, runs_table, suites_table

    words = words or []
    named = words[0] if words and words[0] in _KINDS else None
    paths = [Path(word) for word in words[bool(named) :]]
    kind = named or ("cases" if paths or skill else None)
    suites = []
    if kind in ("suites", "cases"):
        suites = list_suites(paths, skill or (), Path.cwd())
    elif kind is None:
        with suppress(SkillbenchError):  # a folder may hold only runs
            suites = list_suites((), (), Path.cwd())
    runs = list_runs(settings.reports_dir) if kind in ("runs", None) else []
    if as_json:
        print_json({"format": FORMAT, "suites": suites, "runs": runs})
        return
    if suites:
        console().print(cases_table(suites) if kind == "cases" else suites_table(suites))
    if suites and runs:
        console().print()
    if runs:
        console().print(runs_table(runs))
    if not suites and not runs:
        console().print("There are no runs here." if kind else "There are no skills with evals and no runs here.")
