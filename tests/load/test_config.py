import pytest

from skillbench.core.errors import SkillbenchError
from skillbench.load.config import load_settings


def test_flags_beat_variables_which_beat_the_file(project, monkeypatch):
    project.write("skillbench.toml", "concurrency = 1\nretries = 1\nmax-tokens = 1\nfail_fast = true")
    monkeypatch.setenv("SKILLBENCH_CONCURRENCY", "2")
    monkeypatch.setenv("SKILLBENCH_RETRIES", "2")
    monkeypatch.setenv("SKILLBENCH_MAX_TOKENS", "")
    monkeypatch.setenv("SKILLBENCH_JUDGE_MODEL", "gpt-a, gpt-b")
    found = load_settings({"concurrency": 3, "retries": None}, project.root)
    assert (found.concurrency, found.retries, found.max_tokens, found.fail_fast) == (3, 2, 1, True)
    assert found.judge_model == ("gpt-a", "gpt-b")


def test_a_skills_policy_lies_between_the_file_and_the_flags(project):
    project.write("skillbench.toml", "runs = 3\nmargin = 0.3\n[skills.my-own]\nmax-answers = 96\nmin_delta = 0.1")
    own = load_settings({}, project.root).for_skill("my-own")
    assert (own.runs, own.max_answers, own.min_delta, own.margin) == (None, 96, 0.1, 0.3)
    assert load_settings({}, project.root).for_skill("other").runs == 3
    assert load_settings({"runs": 5}, project.root).for_skill("my-own").runs == 5


def test_pyproject_is_found_from_a_subfolder_and_paths_are_its_own(project):
    project.write("pyproject.toml", '[tool.skillbench]\nreports_dir = "out"')
    project.write("a/pyproject.toml", "not toml, and not ours")
    assert load_settings({}, project.root / "a").reports_dir == project.root / "out"


def test_the_search_ends_at_the_repository(project):
    project.write("skillbench.toml", "runs = 3")
    project.write("inner/.git/HEAD", "")
    assert load_settings({}, project.root / "inner").runs is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_editors(project, encoding):
    (project.root / "skillbench.toml").write_bytes("runs = 3\r\n".encode(encoding))
    assert load_settings({}, project.root).runs == 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("concurency = 2", "skillbench.toml: concurency is not a setting. Did you mean 'concurrency'?"),
        ("runs = ", "not valid TOML"),
        ('runs = "many"', "runs: should be a valid integer"),
        ("min_delta = 20", "min_delta: should be less than 1, not 20"),
        ("[skills.a]\nmin_detla = 0.1", "skills.a.min_detla is not a setting. Did you mean 'min_delta'?"),
        ("skills = 3", "skills: should be a valid dictionary"),
        ('[prices."openai/x"]\ninput = 1', "prices.openai/x.output: Field required"),
        ('base_url = "http://127.0.0.1"', "base_url is not a setting"),
    ],
)
def test_a_mistake_is_named(project, text, words):
    project.write("skillbench.toml", text)
    with pytest.raises(SkillbenchError) as caught:
        load_settings({}, project.root)
    assert words in str(caught.value)


def test_a_bad_variable_is_named(project, monkeypatch):
    monkeypatch.setenv("SKILLBENCH_RUNS", "lots")
    with pytest.raises(SkillbenchError, match="SKILLBENCH_RUNS"):
        load_settings({}, project.root)
