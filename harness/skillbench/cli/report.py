"""`report`."""

from enum import StrEnum
from typing import Annotated

from typer import Option, echo

from skillbench.cli import options
from skillbench.cli.output import console, print_json
from skillbench.core.errors import SkillbenchError


class Format(StrEnum):
    MARKDOWN = "markdown"
    CSV = "csv"
    JUNIT = "junit"


_FILES = {Format.MARKDOWN: "report.md", Format.CSV: "results.csv", Format.JUNIT: "junit.xml"}


def report(
    run: options.Run = "latest",
    printed: Annotated[Format | None, Option("--print", help="Also print this report to standard output.")] = None,
    reports_dir: options.ReportsDir = None,
    as_json: options.AsJson = False,
) -> None:
    """Rebuild a run's reports from its records. Needs no key and calls no model."""
    settings = options.settings_from(locals())
    if printed and as_json:
        raise SkillbenchError("--print and --json both want standard output. Give one of them.")
    from skillbench.api.reports import rebuild_reports
    from skillbench.render.safe import terminal_text
    from skillbench.render.terminal import plain
    from skillbench.store.files import read_json

    folder = rebuild_reports(run, settings.reports_dir)
    if as_json:
        print_json(read_json(folder / "summary.json"))
    elif printed:
        # As bytes, so that a redirected report is UTF-8 in any locale.
        echo(terminal_text((folder / _FILES[printed]).read_text(encoding="utf-8")).encode(), nl=False)
    console(stderr=as_json or printed is not None).print(plain(f"Report: {folder / 'report.html'}"), soft_wrap=True)
