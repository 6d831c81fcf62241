"""A scratch project with skills in it, and ways to run the command there."""

import json
import subprocess
import sys
from dataclasses import dataclass

from typer.testing import CliRunner

from skillbench.cli import app
from tests.support.server import SKILL_MARK

KEY = "dummy-key-for-loopback-0123456789"
SAYS_IT = {"id": "says-it", "type": "contains", "value": "marigold"}
NO_DELVE = {"id": "no-delve", "type": "not-contains", "value": "delve"}
JUDGED = "The answer names the flower."


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def skill(self):
        [skill] = self.json["skills"]
        return skill

    @property
    def arm(self):
        [arm] = self.json["arms"]
        return arm

    @property
    def said(self):
        """Both streams on one line, since the terminal wraps."""
        return " ".join(f"{self.out} {self.err}".split())


class Project:
    def __init__(self, root):
        self.root = root
        self._spawned = []

    def skill(self, name="flowers", assertions=(SAYS_IT,), prompts=3, body=SKILL_MARK, **eval_fields):
        texts = [f"Question {number} about {name}?" for number in range(prompts)] if type(prompts) is int else prompts
        evals = [
            {"id": number, "prompt": text, "assertions": list(assertions), **eval_fields}
            for number, text in enumerate(texts, 1)
        ]
        self.write(f"skills/{name}/SKILL.md", f"---\nname: {name}\ndescription: For tests.\n---\n{body}\n")
        self.write(f"skills/{name}/evals/evals.json", json.dumps({"skill_name": name, "evals": evals}, indent=1))
        return self.root / "skills" / name

    def task(self, name="greet", checks=("test -f hello.txt exits 0",), files=None, **fields):
        """`files` are by path from the task's folder, such as workspace/a.py or grading/check.py."""
        task = {"id": name, "name": name, "difficulty": "easy", "prompt": f"Please {name}.", **fields}
        self.write(f"tasks/{name}/task.json", json.dumps({**task, "scoring": {"automated": True, "checks": checks}}))
        for path, text in (files or {"workspace/README.md": "A project.\n"}).items():
            self.write(f"tasks/{name}/{path}", text)

    def agent(self, script, name="mine", **fields):
        """An agent's YAML file that runs this Python script."""
        self.write(f"{name}.py", script)
        self.write(f"{name}.yaml", json.dumps({"name": name, "command": [sys.executable, f"{name}.py"], **fields}))
        return f"{name}.yaml"

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text, encoding="utf-8", newline="")

    def read(self, path):
        return json.loads((self.root / path).read_text(encoding="utf-8"))

    def cli(self, *arguments):
        done = CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)
        return Result(done.exit_code, done.stdout, done.stderr)

    def run(self, *arguments):
        return self.cli("run", "--json", *arguments)

    def spawn(self, *arguments):
        command = [sys.executable, "-m", "skillbench", *map(str, arguments)]
        process = subprocess.Popen(command, cwd=self.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self._spawned.append(process)
        return process

    def close(self):
        """A test that fails must not leave its command running."""
        for process in self._spawned:
            process.kill()
            process.wait()

    def git(self, *arguments):
        identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid", "-c", "commit.gpgsign=false"]
        command = ["git", *identity, *arguments]
        return subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True).stdout

    def commit(self):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "A change")


def finish(process, seconds=120):
    out, err = process.communicate(timeout=seconds)
    return Result(process.returncode, out, err)
