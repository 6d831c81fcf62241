"""The built-in agent: a tool loop on either SDK, which reads a project's instructions and skills as others do."""

import re
from collections.abc import Iterator, Mapping

import yaml

from skillbench.agents.base import Agent, Job
from skillbench.agents.conversation import converse, opening
from skillbench.agents.toolbox import Toolbox
from skillbench.core.calls import Ask, Outcome
from skillbench.core.prompts import workspace_message_of
from skillbench.core.text import shorten
from skillbench.workspace.folder import Workspace

_ROLE = (
    "You are an assistant with tools, working in a project's folder. Do what the user asks, by yourself: "
    "nobody can answer questions. When you are done, reply with your answer or with what you did."
)
_INSTRUCTIONS = re.compile(r"AGENTS\.md|(\.claude/)?CLAUDE(\.local)?\.md|\.claude/rules/.+\.md")
_SKILL_FILE = re.compile(r"\.(?:agents|claude)/skills/([^/]+)/SKILL\.md", re.I)
_FRONT_MATTER = re.compile(r"\A\W*?---\s*\n(.*?)\n---", re.S)
_LONGEST_DESCRIPTION = 1_500


async def run(job: Job, ask: Ask, workspace: Workspace) -> Outcome:
    files = (*job.task.files, *job.lent)
    texts = {each.name: each.data.decode(errors="replace") for each in files if each.name.lower().endswith(".md")}
    skills = {found[1]: name for name in texts if (found := _SKILL_FILE.fullmatch(name))}
    toolbox = Toolbox(workspace, skills, job.task.tools)
    system = "\n\n".join(filter(None, [_ROLE, *_briefing(texts, skills), job.arm.system_prompt]))
    return await converse(job, ask, opening(job, workspace_message_of(job.task), system, toolbox.tools), toolbox.use)


def _briefing(texts: Mapping[str, str], skills: Mapping[str, str]) -> Iterator[str]:
    instructions = {text: name for name, text in texts.items() if _INSTRUCTIONS.fullmatch(name)}
    yield from (f"The project's instructions, from {name}:\n\n{text}" for text, name in instructions.items())
    if skills:
        listed = "\n".join(f"- {name}: {_description(texts[path])}" for name, path in skills.items())
        yield f"These skills are installed. Where one fits the request, load it first with the skill tool.\n{listed}"


def _description(skill_text: str) -> str:
    front = found[1] if (found := _FRONT_MATTER.match(skill_text)) else ""
    try:
        description = yaml.safe_load(front)["description"]
    except (yaml.YAMLError, TypeError, KeyError, ValueError, RecursionError):
        description = None
    if not isinstance(description, str):  # strict YAML rejects a colon in it
        description = found[1] if (found := re.search(r"^description:(.*(?:\n[ \t].*)*)", front, re.M)) else ""
    return shorten(description, _LONGEST_DESCRIPTION)


AGENT = Agent(
    run,
    skills_folder=".agents/skills",
    can_inject_fault=True,
    honours=frozenset({"CLAUDE.md", "AGENTS.md", "rules", "skills"}),
)
