"""What there is to run, and what has been run."""

from collections.abc import Sequence
from pathlib import Path

from skillbench.core.errors import SkillbenchError
from skillbench.load import find_skills, read_skill
from skillbench.load.paths import shown
from skillbench.render.documents import Document
from skillbench.store.files import read_json
from skillbench.store.runs import RunFolder


def list_suites(paths: Sequence[Path], names: Sequence[str], cwd: Path) -> list[Document]:
    return [
        {
            "name": skill.name,
            "path": shown(skill.folder),
            "errors": [str(problem) for problem in skill.errors],
            "cases": [
                {"id": case.id, "prompt": case.task.prompt, "assertions": len(case.assertions)}
                for case in (skill.suite.cases if skill.suite else ())
            ],
        }
        for skill in map(read_skill, find_skills(paths, names, cwd))
    ]


def list_runs(reports_dir: Path) -> list[Document]:
    """Newest first. A run that was killed has no summary, so no exit code and no skills."""
    return [_run(folder) for folder in reversed(RunFolder.all_in(reports_dir))]


def _run(folder: RunFolder) -> Document:
    try:
        found = read_json(folder.path / "summary.json")
    except SkillbenchError:
        found = None
    summary = found if isinstance(found, dict) else {}
    return {
        "run_id": folder.path.name,
        "exit_code": summary.get("exit_code"),
        "cost_usd": summary.get("cost_usd"),
        "skills": [{name: each.get(name) for name in ("skill_name", "verdict")} for each in summary.get("skills", [])],
    }
