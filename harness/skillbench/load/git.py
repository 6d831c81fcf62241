"""What git knows about a skill: whether it changed, and how it read before."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from skillbench.core.errors import SkillbenchError
from skillbench.core.skill import Skill
from skillbench.load.paths import EVALS_FILE, RESULT_FILES, SKILL_FILE, evals_file, real, skill_file
from skillbench.load.skill_files import skill_paths

_SYMLINK = "120000 "


@dataclass(frozen=True)
class Changes:
    paths: frozenset[Path]

    def touch(self, skill: Skill) -> bool:
        if self._include(skill.sources) or self._touch_files_of(skill):
            return True
        folder = skill.folder.resolve()
        inside = [path for path in self.paths if path.is_relative_to(folder) and path.name not in RESULT_FILES]
        # A file that is gone is no longer among the sources, and those of a broken skill are not all known.
        return any(skill.errors or not path.exists() or path.is_symlink() for path in inside)

    def _include(self, files: Iterable[Path]) -> bool:
        return any({real(file), real(file.parent) / file.name} & self.paths for file in files)

    def _touch_files_of(self, skill: Skill) -> bool:
        """An agent gets the whole folder, with scripts that SKILL.md never names."""
        try:
            return skill.overlay is not None and self._include(skill_paths(skill.folder).values())
        except SkillbenchError:
            return any(path.is_relative_to(real(skill.folder)) for path in self.paths)

    def skills_without_evals(self) -> list[Path]:
        folders = {path.parent for path in self.paths if path.name == SKILL_FILE}
        folders |= {path.parent.parent for path in self.paths if path.name == EVALS_FILE}
        return sorted(folder for folder in folders if skill_file(folder) and not evals_file(folder))


def head_commit(folder: Path) -> str | None:
    return _try(folder, "rev-parse", "--verify", "HEAD")


def changes_since(ref: str, folder: Path) -> Changes:
    """From where this branch left `ref` to the files as they are now, uncommitted and new ones included."""
    root = _root(folder, "--changed-since")
    commit = _commit(root, ref)
    base = _try(root, "merge-base", commit, "HEAD") or commit
    names = _git(root, "diff", "--name-only", "--no-renames", "-z", base, "--").split("\0")
    names += _git(root, "ls-files", "--others", "--exclude-standard", "-z").split("\0")
    return Changes(frozenset(root / name for name in names if name))


@contextmanager
def earlier_copy(ref: str, skill_folder: Path) -> Iterator[Path | None]:
    """The skill's folder as it was at `ref`, or None if it was not there. The work tree and index are untouched."""
    root = _root(skill_folder, f"--against {ref} is not a folder, so it")
    commit, inside = _commit(root, ref), skill_folder.resolve().relative_to(root)
    listing = _git(root, "ls-tree", "-r", "-z", commit, "--", inside.as_posix()).split("\0")
    if not any(listing):
        yield None
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, root.name)
        (copy / ".git").mkdir(parents=True)  # marks the root, past which nothing is read
        index = str(Path(scratch, "index"))
        _git(root, "read-tree", commit, index=index)
        # A link can lead anywhere in the repository.
        has_links = any(entry.startswith(_SYMLINK) for entry in listing)
        names = "" if has_links else "".join(entry.partition("\t")[2] + "\0" for entry in listing if entry)
        which = ["--all"] if has_links else ["-z", "--stdin"]
        _git(root, "checkout-index", f"--prefix={copy.as_posix()}/", *which, index=index, feed=names)
        yield copy / inside


def _root(folder: Path, needed_by: str) -> Path:
    root = _try(folder, "rev-parse", "--show-toplevel")
    if root is None:
        raise SkillbenchError(f"{needed_by} needs git and a repository, and git finds none at {folder}.")
    return Path(root).resolve()


def _commit(root: Path, ref: str) -> str:
    commit = _try(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if commit is None:
        raise SkillbenchError(f"git does not know '{ref}'. A shallow clone may need to fetch it first.")
    return commit


def _try(folder: Path, *arguments: str) -> str | None:
    try:
        return _git(folder, *arguments).strip()
    except SkillbenchError:
        return None


def _git(folder: Path, *arguments: str, index: str | None = None, feed: str = "") -> str:
    environment = {name: value for name, value in os.environ.items() if not name.endswith(("_KEY", "_TOKEN"))}
    if index:
        environment["GIT_INDEX_FILE"] = index
    try:
        done = subprocess.run(
            ["git", "--literal-pathspecs", *arguments],
            cwd=folder,
            env=environment,
            input=os.fsencode(feed),
            capture_output=True,
            timeout=120,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SkillbenchError(f"Cannot run git: {error}") from error
    if done.returncode:
        raise SkillbenchError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout)
