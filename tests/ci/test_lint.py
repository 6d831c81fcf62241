"""actionlint, with shellcheck, on the example workflow and on the action's own steps."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.ci.runner import ACTION, ROOT

IS_CI = bool(os.environ.get("CI"))  # read now, because every test runs with it cleared
EXAMPLE = (ROOT / "docs/examples/github-workflow.yml").read_text(encoding="utf-8")
MANUAL = (ROOT / "docs/ci.md").read_text(encoding="utf-8")


@pytest.fixture
def actionlint(project):
    """Lints a workflow in a repository that holds the action, so that the inputs given to it are checked too."""
    if missing := [tool for tool in ("actionlint", "shellcheck") if not shutil.which(tool)]:
        (pytest.fail if IS_CI else pytest.skip)(f"Not on PATH: {', '.join(missing)}")
    project.git("init", "-q")
    shutil.copy(ROOT / "action.yml", project.root)

    def findings(workflow):
        project.write(".github/workflows/linted.yml", workflow.replace("OWNER/skillbench@REF", "./"))
        done = subprocess.run(["actionlint", "-oneline"], cwd=project.root, capture_output=True, text=True)
        assert done.returncode == bool(done.stdout), done.stderr
        return done.stdout

    return findings


def steps_as_workflow():
    """actionlint does not look inside a composite action."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": ACTION["runs"]["steps"]}
    return yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}, width=1000)


def test_the_example_workflow_is_clean(actionlint):
    assert actionlint(EXAMPLE) == ""
    assert 'input "arguments" is not defined' in actionlint(EXAMPLE.replace("args:", "arguments:"))


def test_the_sharded_workflow_is_clean_and_merges_every_shard(actionlint):
    sharded = (ROOT / "docs/examples/github-sharded.yml").read_text(encoding="utf-8")
    assert actionlint(sharded) == ""
    jobs = yaml.safe_load(sharded)["jobs"]
    shards = jobs["gate"]["steps"][-1]["with"]["merge-shards"]
    assert jobs["shard"]["strategy"]["matrix"]["shard"] == list(range(1, shards + 1))
    assert jobs["gate"]["if"] == "always()"


def test_the_steps_of_the_action_are_clean(actionlint):
    workflow = steps_as_workflow()
    assert actionlint(workflow) == ""
    assert '"modle" is not defined' in actionlint(workflow.replace("inputs.model", "inputs.modle"))
    assert "SC2086" in actionlint(workflow.replace('"$GITHUB_ACTION_PATH/.github/action/plan.py"', "$PLAN"))


def test_no_expression_is_pasted_into_a_script():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


def test_the_example_gives_forks_no_secrets_and_asks_for_little():
    workflow = yaml.safe_load(EXAMPLE)
    assert "pull_request_target" not in EXAMPLE
    assert workflow["permissions"] == {}
    assert workflow["jobs"]["gate"]["permissions"] == {"contents": "read", "pull-requests": "write"}


def test_the_manual_names_every_input_and_output():
    assert {*ACTION["inputs"], *ACTION["outputs"]} <= set(re.findall(r"`([\w-]+)`", MANUAL))
