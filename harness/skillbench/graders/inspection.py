"""File and command assertions, on a copy of the workspace. It can run on another machine."""

import asyncio
from dataclasses import dataclass, field

from skillbench.core.calls import Ask
from skillbench.core.experiment import Sandbox
from skillbench.core.failures import Failure
from skillbench.core.records import Finding
from skillbench.core.suite import CommandAssertion, FileAssertion, Fixture, WorkspaceAssertion
from skillbench.core.text import encodable
from skillbench.core.work import Work
from skillbench.graders.commands import grade_command
from skillbench.graders.files import grade_files
from skillbench.graders.text import TextGrader
from skillbench.process.running import CannotStartError
from skillbench.workspace.archive import unpack
from skillbench.workspace.folder import scratch_workspace
from skillbench.workspace.tree import unlock


@dataclass(frozen=True)
class Inspection:
    assertions: tuple[WorkspaceAssertion, ...]
    grading: tuple[Fixture, ...]
    work: Work
    sandbox: Sandbox
    archive: bytes = field(repr=False)


async def inspect(job: Inspection, ask: Ask) -> list[Finding]:
    """One finding for each assertion. Files go first, and so never see the grading files or a command's leavings."""
    found: dict[str, Finding] = {}
    text_grader, cause = TextGrader(), ""
    try:
        with scratch_workspace(job.sandbox) as workspace:
            await asyncio.to_thread(unpack, job.archive, workspace.root)
            for each in job.assertions:
                if isinstance(each, FileAssertion):
                    found[each.id] = grade_files(each, workspace.root, job.work, text_grader)
            for each in job.assertions:
                if isinstance(each, CommandAssertion):
                    # Again for each, since the command before it ran the agent's code.
                    unlock(workspace.root)
                    workspace.lay(job.grading)
                    found[each.id] = await grade_command(each, workspace, text_grader)
    except (OSError, CannotStartError) as error:
        cause = str(error)
    findings = (found.get(each.id) or Finding(failure=Failure.CHECK_ERROR, reason=cause) for each in job.assertions)
    return [each.model_copy(update={"reason": encodable(each.reason)}) for each in findings]
