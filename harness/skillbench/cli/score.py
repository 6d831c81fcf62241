"""`score`."""


def score() -> None:
    """Score a project's agent set-up out of 100, against the bare agent."""
