"""A workspace as bytes, so that it can be graded again, cached and sent between machines."""

import gzip
import io
import os
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from skillbench.workspace.tree import MOST_BYTES, MOST_ENTRIES, Entry, entries, inside, place

# These can make git run a program, in the shell of whoever looks into the folder.
_GIT_POWERS = ("config", "config.worktree", "hooks", "commondir")


def pack(root: Path, secrets: Sequence[str] = ()) -> bytes:
    """The same bytes for the same files. Past the caps, the largest and last files are left out."""
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=1, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w|") as archive,
    ):
        for entry in _within_caps(root):
            member, data = tarfile.TarInfo(entry.name), b""
            if entry.is_link:
                member.type, member.linkname = tarfile.SYMTYPE, str((root / entry.name).readlink())
            elif entry.is_folder:
                member.type = tarfile.DIRTYPE
            else:
                data = without_secrets((root / entry.name).read_bytes(), secrets)
                member.size, member.mode = len(data), 0o755 if entry.mode & 0o100 else 0o644
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def without_secrets(data: bytes, secrets: Sequence[str]) -> bytes:
    for secret in secrets:
        data = data.replace(secret.encode(), b"[key]")
    return data


def unpack(data: bytes, root: Path, *, for_people: bool = False) -> None:
    """Raises OSError. A copy `for_people` has nothing that reaches outside it, since no sandbox guards them."""
    root.mkdir(parents=True, exist_ok=True)
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r|gz") as archive:
            for member in _members(archive):
                if not (for_people and _is_unsafe(member)):
                    _extract(archive, member, root)
    except (tarfile.TarError, zlib.error, EOFError) as error:
        raise OSError(f"the archive is damaged: {error}") from error
    if for_people:
        links = [root / entry.name for entry in entries(root) if entry.is_link]
        for link in [each for each in links if not Path(os.path.realpath(each)).is_relative_to(root.resolve())]:
            link.unlink()


def _within_caps(root: Path) -> list[Entry]:
    found = [each for each in entries(root) if each.is_file or each.is_link or each.is_folder]
    kept, size = set(), 0
    for entry in sorted(found, key=lambda each: (each.name.count("/"), each.size))[:MOST_ENTRIES]:
        if size + entry.size <= MOST_BYTES:
            size += entry.size
            kept.add(entry.name)
    return [entry for entry in found if entry.name in kept]


def _members(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    size = 0
    for number, member in enumerate(archive, 1):
        size += member.size
        if size > MOST_BYTES or number > MOST_ENTRIES:
            raise OSError("the archive is larger than any workspace")
        yield member


def _is_unsafe(member: tarfile.TarInfo) -> bool:
    parts = member.name.lower().split("/")
    if ".git" not in parts:
        return False
    within = parts[parts.index(".git") + 1 :]
    return member.issym() or (member.isfile() and not within) or any(part in _GIT_POWERS for part in within)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path) -> None:
    if member.isdir():
        inside(root, member.name).mkdir()
    elif member.issym():
        inside(root, member.name).symlink_to(member.linkname)
    elif member.isfile() and (content := archive.extractfile(member)):
        place(root, member.name, content.read(), executable=bool(member.mode & 0o100))
