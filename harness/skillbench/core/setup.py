"""An agent set-up, as `score` found it."""

from skillbench.core.base import Frozen


class SetupTerms(Frozen):
    pass
