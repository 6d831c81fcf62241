"""Files become suites."""

from skillbench.load.discovery import find_skills, is_shipped
from skillbench.load.lint import read_and_lint
from skillbench.load.overlay import read_overlay
from skillbench.load.reader import read_skill

__all__ = ["find_skills", "is_shipped", "read_and_lint", "read_overlay", "read_skill"]
