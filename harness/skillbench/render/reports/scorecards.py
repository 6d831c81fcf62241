"""The files that a run which is no gate leaves in its folder."""

from skillbench.render.presentation import Presentation


def files_of(shown: Presentation) -> dict[str, str]:
    return dict(shown.files)
