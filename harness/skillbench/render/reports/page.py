"""report.html: one page that needs no network, and no script to give its verdicts."""

from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from importlib.resources import files

from markupsafe import Markup

from skillbench.core.experiment import ROLES
from skillbench.core.report import RunReport
from skillbench.core.scorecard import Standings
from skillbench.render import figures
from skillbench.render.presentation import Presentation
from skillbench.render.reports import gates, plots, provenance
from skillbench.render.reports.answers import answers_json
from skillbench.render.reports.grid import grid_of
from skillbench.render.reports.markdown_text import prose_and_commands
from skillbench.render.reports.portable import scrubber
from skillbench.render.reports.templating import render
from skillbench.store.history import History

_STYLES = ("base.css", "overview.css", "skill.css", "answers.css")


def html_page(report: RunReport, history: History) -> str:
    scrub = scrubber(report.experiment)
    return _page(
        "page.html",
        report,
        _STYLES,
        ("answers.js", "page.js"),
        run=report,
        skills=gates.gates_of(report),
        has_thresholds=any(each.study.rule.must_exceed for each in report.studies),
        history=history,
        roles=ROLES,
        gates=gates,
        grid_of=grid_of,
        answers_json=lambda study, grid: answers_json(study, grid, scrub),
    )


def scorecard_page(shown: Presentation) -> str:
    return _page("scorecards.html", replace(shown.standings, exit_code=shown.exit_code), _STYLES, (), shown=shown)


def _page(
    template: str, whole: RunReport | Standings, styles: tuple[str, ...], scripts: tuple[str, ...], **values: object
) -> str:
    style, script = _joined(styles), _joined(scripts)
    return render(
        template,
        policy=(
            f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
            "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        ),
        style=style,
        script=script,
        plan=whole.experiment,
        run_facts=provenance.run_facts(whole),
        figures=figures,
        plots=plots,
        provenance=provenance,
        prose_and_commands=prose_and_commands,
        **values,
    )


def _joined(names: tuple[str, ...]) -> Markup:
    return Markup("\n".join((files(__package__) / "assets" / name).read_text(encoding="utf-8") for name in names))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
