"""Installed away from the checkout, the package runs its shipped example in an empty folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]


def call(*command, **options):
    return subprocess.run([str(each) for each in command], capture_output=True, text=True, **options)


@pytest.mark.install
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_humanize(source, project, server, tmp_path):
    target = f"git+{REPOSITORY.as_uri()}"
    if source == "wheel":
        call(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", REPOSITORY, check=True)
        [target] = (tmp_path / "dist").glob("*.whl")
    call(sys.executable, "-m", "venv", tmp_path / "venv", check=True)
    scripts = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    call(scripts / "pip", "install", "--no-compile", target, check=True)

    done = call(scripts / "skillbench", "run", "--skill", "humanize", "--runs", 1, "--json")
    document = json.loads(done.stdout)
    [skill] = document["skills"]
    assert (done.returncode, skill["skill_name"], skill["ungraded"]) == (1, "humanize", 0)  # the fake ignores the skill
    assert "shipped with skillbench" in skill["notes"][0]
    assert len(server.answer_calls) == skill["trials"] >= 10
    assert (project.root / "reports" / document["run_id"] / "report.html").is_file()
    assert list((tmp_path / "venv").rglob("verdict.json")) == []

    without_a_key = {name: value for name, value in os.environ.items() if name != "OPENAI_API_KEY"}
    refused = call(scripts / "skillbench", "run", "--skill", "humanize", env=without_a_key)
    assert (refused.returncode, "`local` extra" in refused.stderr) == (2, True)
