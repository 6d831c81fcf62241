"""Each tool, set up for a workload as its own documentation would have a user do it."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.overhead.workload import CLAIMS, IN_FLIGHT, MODELS, PATTERNS, REPEATS, WORD, Workload, skill_text


@dataclass(frozen=True)
class Tool:
    program: str
    protocol: str

    def prepare(self, workload: Workload, folder: Path) -> list[str]:
        """Writes the tool's input, and returns the command that runs it."""
        raise NotImplementedError

    def grades(self, folder: Path, environment: dict[str, str]) -> tuple[int, int]:
        """How many assertions passed and failed in the last run, by the tool's own account."""
        raise NotImplementedError


@dataclass(frozen=True)
class Skillbench(Tool):
    program: str = str(Path(sys.executable).with_name("skillbench"))
    protocol: str = "openai"
    name = "skillbench"

    def prepare(self, workload: Workload, folder: Path) -> list[str]:
        assertions = [*({"type": "regex", "pattern": each} for each in PATTERNS), *CLAIMS]
        for skill in range(workload.skills):
            home = folder / f"skills/garden-{skill}"
            (home / "evals").mkdir(parents=True)
            front_matter = f"---\nname: {home.name}\ndescription: Says what to sow. Use for gardens.\n---\n"
            (home / "SKILL.md").write_text(front_matter + skill_text(skill))
            evals = [{"prompt": prompt, "assertions": assertions} for prompt in workload.prompts_of(skill)]
            (home / "evals/evals.json").write_text(json.dumps({"skill_name": home.name, "evals": evals}))
        model, judge = (f"{self.protocol}/{each}" for each in MODELS[self.protocol])
        options = f"--model {model} --judge-model {judge} --runs {REPEATS} --concurrency {IN_FLIGHT} --no-judge-check"
        return [self.program, "run", *options.split()]

    def grades(self, folder: Path, environment: dict[str, str]) -> tuple[int, int]:
        sheets = max(folder.glob("reports/*/report.html")).parent.glob("grades/*.json")
        found = Counter(grade["passed"] for sheet in sheets for grade in json.loads(sheet.read_text())["grades"])
        return found[True], found[False]


class Promptfoo(Tool):
    name = "promptfoo"

    def prepare(self, workload: Workload, folder: Path) -> list[str]:
        prefix = {"openai": "openai:chat", "anthropic": "anthropic:messages"}[self.protocol]
        # Without a label, its Anthropic provider keeps no cache on disk.
        model, judge = ({"id": f"{prefix}:{each}", "label": each} for each in MODELS[self.protocol])
        question = {"role": "user", "content": "{{question}}"}
        (folder / "baseline.json").write_text(json.dumps([question]))
        (folder / "skill.json").write_text(json.dumps([{"role": "system", "content": skill_text(0)}, question]))
        assertions = [
            *({"type": "regex", "value": each} for each in PATTERNS),
            *({"type": "llm-rubric", "value": each} for each in CLAIMS),
        ]
        config = {
            "prompts": ["file://baseline.json", "file://skill.json"],
            "providers": [model],
            "defaultTest": {"assert": assertions, "options": {"provider": judge}},
            "tests": [{"vars": {"question": prompt}} for prompt in workload.prompts_of(0)],
        }
        (folder / "promptfooconfig.json").write_text(json.dumps(config))
        return [self.program, "eval", *f"--repeat {REPEATS} --max-concurrency {IN_FLIGHT} --no-table".split()]

    def grades(self, folder: Path, environment: dict[str, str]) -> tuple[int, int]:
        # Exported afterwards, so that the measured run writes nothing but its own database.
        _output([self.program, "export", "eval", "latest", "--output", "results.json"], folder, environment)
        results = json.loads((folder / "results.json").read_text())["results"]["results"]
        parts = (part for each in results for part in (each.get("gradingResult") or {}).get("componentResults", ()))
        found = Counter(part["pass"] for part in parts)
        return found[True], found[False]


class Inspect(Tool):
    name = "Inspect AI"

    def prepare(self, workload: Workload, folder: Path) -> list[str]:
        shutil.copy(Path(__file__).with_name("inspect_task.py"), folder)
        given = {"prompts": workload.prompts_of(0), "skill": skill_text(0), "patterns": PATTERNS, "claims": CLAIMS}
        (folder / "workload.json").write_text(json.dumps(given | {"matches": [WORD, "2027"]}))
        model, judge = (f"{self.protocol}/{each}" for each in MODELS[self.protocol])
        settings = {"responses_api": False} if self.protocol == "openai" else {"streaming": False}
        config = {"cache": True, "max_connections": IN_FLIGHT, "max_tokens": 4096}
        grader = {"model": judge, "model_args": settings, **config}
        return [
            *(
                self.program,
                "eval",
                "inspect_task.py",
                "--model",
                model,
                "--model-role",
                f"grader={json.dumps(grader)}",
            ),
            *(f"-M{name}={json.dumps(value)}" for name, value in settings.items()),
            # Both arms run at once. A sample makes one call at a time, so samples bound the calls in flight.
            *f"--max-tasks 2 --max-samples {IN_FLIGHT // 2} --max-connections {IN_FLIGHT}".split(),
            *f"--epochs {REPEATS} --max-tokens 4096 --cache --display none".split(),
        ]

    def grades(self, folder: Path, environment: dict[str, str]) -> tuple[int, int]:
        found = Counter()
        for log in sorted(folder.glob("logs/*.eval"))[-2:]:
            samples = json.loads(_output([self.program, "log", "dump", str(log)], folder, environment))["samples"]
            found.update(score["value"] == "C" for sample in samples for score in sample["scores"].values())
        return found[True], found[False]


def _output(command: list[str], folder: Path, environment: dict[str, str]) -> str:
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True).stdout
