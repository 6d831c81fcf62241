"""report.html: one page that needs no network, and no script to give its verdicts."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from markupsafe import Markup

from skillbench.core.experiment import ROLES
from skillbench.core.report import RunReport
from skillbench.render import figures
from skillbench.render.reports import gates, plots, provenance
from skillbench.render.reports.answers import answers_json
from skillbench.render.reports.grid import grid_of
from skillbench.render.reports.markdown_text import prose_and_commands
from skillbench.render.reports.portable import scrubber
from skillbench.render.reports.templating import render
from skillbench.store.history import History

_STYLES = ("base.css", "overview.css", "skill.css", "answers.css")
_SCRIPTS = ("answers.js", "page.js")


def html_page(report: RunReport, history: History) -> str:
    style, script, scrub = _joined(_STYLES), _joined(_SCRIPTS), scrubber(report.experiment)
    skills = gates.gates_of(report)
    return render(
        "page.html",
        policy=(
            f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
            "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        ),
        style=style,
        script=script,
        run=report,
        skills=skills,
        has_thresholds=any(each.study.rule.must_exceed for each in report.studies),
        history=history,
        roles=ROLES,
        gates=gates,
        figures=figures,
        plots=plots,
        provenance=provenance,
        grid_of=grid_of,
        answers_json=lambda study, grid: answers_json(study, grid, scrub),
        prose_and_commands=prose_and_commands,
    )


def _joined(names: tuple[str, ...]) -> Markup:
    return Markup("\n".join((files(__package__) / "assets" / name).read_text(encoding="utf-8") for name in names))


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
