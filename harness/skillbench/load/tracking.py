"""Whether files came with the repository, rather than being made here."""

import subprocess
from pathlib import Path


def is_tracked(folder: Path) -> bool:
    try:
        listed = subprocess.run(["git", "ls-files", "--", "."], cwd=folder, capture_output=True, check=False)
    except OSError:
        return False
    return bool(listed.stdout)
