"""`race`."""


def race() -> None:
    """Rank models on one task or on a suite, or check them for drift."""
