"""Whether a command succeeds on the work that an agent left."""

import re
import shlex

from skillbench.core.failures import Failure
from skillbench.core.records import Finding
from skillbench.core.suite import CommandAssertion
from skillbench.core.text import clip
from skillbench.graders.text import TextGrader
from skillbench.process.running import Ended
from skillbench.workspace.folder import Workspace

_OUTPUT_SHOWN = 3_000
_NOT_FOUND = re.compile(r"([\w.+-]+): (?:command )?not found$", re.M)
_CHANGES_THE_PATH = re.compile(r"\bPATH=|\bactivate\b")
_RUNS_A_TOOL = re.compile(
    r"(?<![\w/])(python[\d.]*) (?:-\w )*-m (pytest|mypy|ruff|flake8|pylint|black|coverage|tox|nox)\b"
)


async def grade_command(assertion: CommandAssertion, workspace: Workspace, text_grader: TextGrader) -> Finding:
    ended = await workspace.shell(assertion.command, assertion.seconds)
    if ended.exit_code != assertion.exit_code and (
        program := await _missing_program(assertion.command, ended, workspace)
    ):
        where = " where the sandbox can see it (--sandbox-path)" if workspace.sandbox.enabled else ""
        return Finding(failure=Failure.CHECK_ERROR, reason=f"`{program}` is not installed{where}")
    reason = f"It {ended.summary}.\n{clip(ended.output.strip(), _OUTPUT_SHOWN)}".strip()
    if ended.exit_code != assertion.exit_code or assertion.output is None:
        return Finding(passed=ended.exit_code == assertion.exit_code, reason=reason)
    grade = text_grader.grade(assertion.output, ended.output)
    return Finding(passed=grade.passed, failure=grade.failure, reason=f"{grade.reason} {reason}")


async def _missing_program(command: str, ended: Ended, workspace: Workspace) -> str:
    """A program that the check itself names and this machine lacks is no failure of the agent's."""
    if _CHANGES_THE_PATH.search(command):  # then it may be one that the agent was to provide
        return ""
    for python, module in _RUNS_A_TOOL.findall(command):
        is_said = f"No module named {module}" in ended.output
        if is_said and (await workspace.shell(f"cd / && {python} -c 'import {module}'", 30)).exit_code != 0:
            return str(module)
    for name in _NOT_FOUND.findall(ended.output):
        is_named = re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w./-])", command)
        if is_named and (await workspace.shell(f"command -v {shlex.quote(name)}", 30)).exit_code != 0:
            return str(name)
    return ""
