"""Compiling a user's pattern, the same way for the reader and the grader."""

from functools import lru_cache

import regex


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """Python syntax, with only the flags that the pattern gives. Raises `regex.error`."""
    return regex.compile(pattern, regex.VERSION0)
