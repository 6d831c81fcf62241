"""The YAML file of a user's own agent."""

import os

import pytest

from skillbench.core.errors import SkillbenchError
from skillbench.load.agent_file import read_agent_file
from tests.load.samples import write


def test_files_are_made_absolute_and_their_content_is_the_version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script, config = write(tmp_path / "agents/a.py", "one"), write(tmp_path / "c.toml", "")
    write(tmp_path / "python", "a stray file")
    text = (
        "command: [python, a.py, --config=./c.toml, c.toml, ., 1.10, {prompt}]\ntimeout: 30\nskills: ./.mine\\skills/"
    )
    agent = read_agent_file(path := write(tmp_path / "agents/mine.yaml", text))
    assert agent.program.command == ("python", str(script), f"--config={config}", "c.toml", ".", "1.10", "{prompt}")
    assert (agent.program.name, agent.program.skills_folder, agent.timeout) == ("mine", ".mine/skills", 30)
    assert read_agent_file(path) == agent
    write(script, "two")
    assert read_agent_file(path).program.version != agent.program.version


def test_placeholders_need_no_quotes_and_a_shells_variable_is_none(tmp_path):
    agent = read_agent_file(write(tmp_path / "a.yaml", "command: [a, {model}, '{prompt}', 'echo ${prompt}']"))
    assert agent.program.command == ("a", "{model}", "{prompt}", "echo ${prompt}")


@pytest.mark.parametrize(
    "script",
    [
        "prompt = input(); print(f'{prompt}!')",
        "prompt=input();print(f'{prompt}!')",
        "for prompt in open(0): print(f'{prompt}!')",
        "const {prompt} = read()",
    ],
)
def test_an_inline_script_may_have_its_own_prompt(tmp_path, script):
    assert read_agent_file(write(tmp_path / "a.yaml", f'command: [a, "{script}"]')).program.command == ("a", script)


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_virtual_environments_python_stays_a_link(tmp_path):
    (tmp_path / "python").symlink_to(write(tmp_path / "real", ""))
    agent = read_agent_file(write(tmp_path / "a.yaml", "name: Mine\ncommand: [./python]"))
    assert (agent.program.command, agent.program.name, agent.timeout) == ((str(tmp_path / "python"),), "Mine", None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "one mapping"),
        ("command: [a]\n---\ncommand: [b]", "one mapping"),
        ("name: a\ncommand: python a.py", "a.yaml:2:10: 'command' must be a list"),
        ("command: [a, [b]]", "must be text"),
        ("command: ['']", "must be text"),
        ("command: [a, '--prompt={prompt}']", "only as a word of its own"),
        ("command: [a, 'prompt={prompt}']", "only as a word of its own"),
        ("command: [sh, -c, 'llm prompt {prompt}']", "only as a word of its own"),
        ("command: [a]\ntimout: 5", "Did you mean 'timeout'"),
        ("command: [a]\ntimeout: 0", "number of seconds"),
        ("command: [a]\ntimeout: 5m", "number of seconds"),
        *((f"command: [a]\nskills: {path}", "inside the workspace") for path in ("../s", "/s", "~/s", ".", ".git/s")),
    ],
)
def test_faults(tmp_path, text, cause):
    with pytest.raises(SkillbenchError, match=cause):
        read_agent_file(write(tmp_path / "a.yaml", text))
