"""How a running experiment tells a watcher what is going on."""

from skillbench.core.experiment import Experiment
from skillbench.core.records import GradeSheet, Trial


class Watcher:
    """Ignores everything. A display overrides what it shows."""

    def started(self, experiment: Experiment) -> None: ...

    def preparing(self, label: str, done: int, total: int | None) -> None:
        """Work before the first answer, such as a download. May be called from another thread."""

    def sampling(self, study: int, answers: int) -> None:
        """The study now needs this many answers in all for its next look."""

    def graded(self, trial: Trial, sheet: GradeSheet) -> None: ...

    def noted(self, message: str) -> None: ...
