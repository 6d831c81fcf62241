"""What a race freezes beside its plan."""

from skillbench.core.base import Frozen


class RaceSettings(Frozen):
    """The `race` table of the configuration file."""


class RaceTerms(Frozen):
    pass
