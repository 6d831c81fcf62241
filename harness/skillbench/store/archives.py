"""Workspaces as agents left them, each in a file named by its digest."""

from pathlib import Path

from skillbench.core.work import Work, archive_digest
from skillbench.store.files import write_bytes


class Archives:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, work: Work) -> bytes | None:
        """None where it is missing or damaged."""
        try:
            archive = self._path(work.archive).read_bytes()
        except OSError:
            return None
        return archive if archive_digest(archive) == work.archive else None

    def put(self, archive: bytes) -> None:
        write_bytes(self._path(archive_digest(archive)), archive)

    def _path(self, digest: str) -> Path:
        return self._folder / f"{digest}.tar.gz"
