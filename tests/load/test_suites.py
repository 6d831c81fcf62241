"""What a PATH means, and choosing among a suite's cases."""

from pathlib import Path

import pytest

from skillbench.core.errors import SkillbenchError
from skillbench.load.suites import BUILTIN_SCENARIOS, BUILTIN_TASKS, find_suites, read_suite, select_cases
from tests.load.samples import write, write_skill, write_task

SCENARIO = "prompt: Go.\nassertions: [Is dry.]"


@pytest.fixture
def root(tmp_path):
    write_skill(tmp_path)
    write(tmp_path / "action.yml", "name: not a scenario")
    write_task(tmp_path, "bench/tasks/01-greet", id="t1", difficulty="easy")
    write_skill(tmp_path, at="bench/tasks/01-greet/workspace/skills/inner")
    write_task(tmp_path, "bench/tasks/02-sort", difficulty="Hard")
    write(tmp_path / "sets/shop.yaml", SCENARIO)
    return tmp_path.resolve()


@pytest.mark.parametrize(
    ("path", "found", "kind"),
    [
        ("", "skills/notes", "skill"),
        ("skills/notes/SKILL.md", "skills/notes", "skill"),
        ("bench", "bench/tasks", "tasks"),
        ("bench/tasks", "bench/tasks", "tasks"),
        ("bench/tasks/02-sort", "bench/tasks/02-sort", "tasks"),
        ("bench/tasks/02-sort/task.json", "bench/tasks/02-sort", "tasks"),
        ("sets", "sets", "scenarios"),
        ("sets/shop.yaml", "sets/shop.yaml", "scenarios"),
    ],
)
def test_what_a_path_means(root, path, found, kind):
    assert find_suites([Path(path)] * 2 if path else [], [], root) == [root / found]
    assert read_suite(root / found).suite.kind == kind


def test_a_folder_of_skills_is_not_taken_for_its_yaml_files(root):
    assert root / "skills/notes" in find_suites([Path()], [], root)


def test_names_choose_among_suites_of_any_kind(root):
    paths = [Path("skills"), Path("sets/shop.yaml")]
    assert find_suites(paths, [], root) == [root / "skills/notes", root / "sets/shop.yaml"]
    assert find_suites(paths, ["shop"], root) == [root / "sets/shop.yaml"]
    assert find_suites(paths, ["notes"], root) == [root / "skills/notes"]
    with pytest.raises(SkillbenchError, match="no skill named 'notes'"):
        find_suites(paths[1:], ["notes"], root)


def test_the_shipped_suites_give_way_to_a_real_path(root):
    assert find_suites([Path("builtin"), Path("builtin-scenarios")], [], root) == [BUILTIN_TASKS, BUILTIN_SCENARIOS]
    with pytest.raises(SkillbenchError, match="Did you mean 'builtin'"):
        find_suites([Path("built-in")], [], root)
    write(root / "builtin/a.yaml", SCENARIO)
    assert find_suites([Path("builtin")], [], root) == [root / "builtin"]


@pytest.mark.parametrize(
    ("ids", "difficulties", "chosen"),
    [
        ([], [], ["t1", "02-sort"]),
        (["t1"], [], ["t1"]),
        (["01-greet"], [], ["t1"]),
        (["sort", "greet"], [], ["t1", "02-sort"]),
        (["sort,t1"], ["HARD"], ["02-sort"]),
        ([], ["easy, medium"], ["t1"]),
    ],
)
def test_choosing_cases(root, ids, difficulties, chosen):
    suite = select_cases(read_suite(root / "bench/tasks").suite, ids, difficulties)
    assert ([case.id for case in suite.cases], suite.kind) == (chosen, "tasks")


@pytest.mark.parametrize(
    ("ids", "difficulties", "cause"),
    [
        (["gret"], [], "no task 'gret'. Did you mean 'greet'"),
        (["zzz"], [], "It has: t1, 02-sort"),
        ([], ["esay"], "Did you mean 'easy'"),
        (["sort"], ["easy"], "has the difficulty easy"),
    ],
)
def test_a_choice_of_nothing_is_an_error(root, ids, difficulties, cause):
    with pytest.raises(SkillbenchError, match=cause):
        select_cases(read_suite(root / "bench/tasks").suite, ids, difficulties)


def test_a_skills_evals_are_chosen_by_id(root):
    assert [case.id for case in select_cases(read_suite(root / "skills/notes").suite, ["2"], []).cases] == [2]
