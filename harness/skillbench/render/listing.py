"""Tables of suites, cases and runs."""

from collections.abc import Sequence

from rich.table import Table

from skillbench.core.errors import ExitCode
from skillbench.core.text import count, shorten
from skillbench.render import figures
from skillbench.render.documents import Document
from skillbench.render.terminal import grid, plain

_ENDINGS = {code.value: code.name.lower().replace("_", " ") for code in ExitCode}


def suites_table(suites: Sequence[Document]) -> Table:
    table = grid("Suite", ">Cases", ">Assertions", "Path")
    for suite in suites:
        assertions = sum(case["assertions"] for case in suite["cases"])
        counts = ("broken", "") if suite["errors"] else (str(len(suite["cases"])), str(assertions))
        table.add_row(plain(suite["name"]), *counts, plain(suite["path"]))
    return table


def cases_table(suites: Sequence[Document]) -> Table:
    table = grid("Suite", "Case", ">Assertions", "Prompt")
    for suite in suites:
        for case in suite["cases"]:
            prompt = plain(shorten(case["prompt"], 80))
            table.add_row(plain(suite["name"]), plain(case["id"]), str(case["assertions"]), prompt)
        for error in suite["errors"]:
            table.add_row(plain(suite["name"]), "", "broken", plain(error))
    return table


def runs_table(runs: Sequence[Document]) -> Table:
    table = grid("Run", "Ended", ">Cost", "Skills")
    for run in runs:
        named = [f"{each['skill_name']} ({str(each['verdict']).replace('_', ' ')})" for each in run["skills"]]
        table.add_row(
            plain(run["run_id"]),
            _ENDINGS.get(run["exit_code"], "not yet"),
            figures.dollars(run["cost_usd"]),
            plain(", ".join(named) if len(named) <= 3 else count(len(named), "skill")),
        )
    return table
