"""The files that a run which is no gate leaves in its folder."""

from skillbench.render.presentation import Presentation
from skillbench.render.reports.page import scorecard_page
from skillbench.render.reports.portable import portable_presentation
from skillbench.render.reports.scorecard_junit import scorecard_junit
from skillbench.render.reports.scorecard_markdown import scorecard_markdown
from skillbench.render.reports.spreadsheets import trials_csv


def files_of(shown: Presentation) -> dict[str, str]:
    shown = portable_presentation(shown)
    return {
        "report.html": scorecard_page(shown),
        "report.md": scorecard_markdown(shown),
        "junit.xml": scorecard_junit(shown),
        "results.csv": trials_csv(shown.standings),
        **shown.files,
    }
