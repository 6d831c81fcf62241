"""Agents attempt tasks. They are handed a Task and never a Case, so they cannot see its assertions."""

from typing import Protocol

from skillbench.agents.chat import chat
from skillbench.core.calls import Ask, Reply
from skillbench.core.experiment import Arm
from skillbench.core.suite import Task


class Agent(Protocol):
    async def __call__(self, task: Task, arm: Arm, ask: Ask) -> Reply: ...


AGENTS: dict[str, Agent] = {"chat": chat}
