"""One trial in a workspace, from an empty folder to the record of what was left in it."""

import asyncio
from dataclasses import replace

from skillbench.agents import agent_named
from skillbench.agents.base import Job
from skillbench.core.calls import Ask, Outcome
from skillbench.core.failures import Failure
from skillbench.core.text import clip, encodable, shorten
from skillbench.core.work import MOST_STEP_CHARACTERS
from skillbench.process.running import CannotStartError
from skillbench.workspace.folder import SetupError, scratch_workspace


async def attempt(job: Job, ask: Ask) -> Outcome:
    try:
        with scratch_workspace(job.sandbox) as workspace:
            await workspace.prepare(job.task, job.arm.overlay.files if job.arm.overlay else ())
            outcome = _fit_to_store(await agent_named(job.arm.agent).run(job, ask, workspace), job)
            if outcome.failure is Failure.NONE and (excess := workspace.excess()):
                outcome = replace(outcome, failure=Failure.AGENT_ERROR, detail=excess)
            try:
                work, archive = await asyncio.to_thread(workspace.record, job.secrets)
            except OSError as error:  # what it cost must still be recorded
                return replace(outcome, failure=Failure.UNKNOWN, detail=f"its workspace could not be read: {error}")
    except (SetupError, CannotStartError, OSError) as error:
        return Outcome(failure=Failure.SETUP_ERROR, detail=encodable(str(error)))
    return replace(outcome, work=work, archive=archive)


def _fit_to_store(outcome: Outcome, job: Job) -> Outcome:
    def clean(text: str) -> str:
        for secret in job.secrets:
            text = text.replace(secret, "[key]")
        return encodable(text)

    def brief(text: str) -> str:
        return clip(clean(text), MOST_STEP_CHARACTERS)

    transcript = outcome.transcript
    if transcript:
        steps = tuple(
            step.model_copy(update={"tool": brief(step.tool), "text": brief(step.text), "output": brief(step.output)})
            for step in transcript.steps
        )
        transcript = transcript.model_copy(update={"steps": steps})
    return replace(outcome, text=clean(outcome.text), detail=shorten(clean(outcome.detail), 400), transcript=transcript)
