"""One message, one reply, with the skill as the system prompt."""

from skillbench.core.calls import Ask, Reply, Request
from skillbench.core.experiment import Arm
from skillbench.core.prompts import images_of, message_of
from skillbench.core.suite import Task


async def chat(task: Task, arm: Arm, ask: Ask) -> Reply:
    return await ask(
        Request(
            text=message_of(task),
            images=images_of(task),
            system=arm.system_prompt,
            max_tokens=arm.max_tokens,
            temperature=arm.temperature,
        )
    )
