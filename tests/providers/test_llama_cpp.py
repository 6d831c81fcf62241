"""Both SDKs against a real server and a real model."""

import pytest

from skillbench.providers import local
from tests.support.project import JUDGED

pytestmark = pytest.mark.real_model

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PARIS = {"type": "contains", "value": "Paris"}
PROMPTS = ["What is the capital of France?", "Name the French city where the Eiffel Tower stands."]


@pytest.fixture(scope="module")
def llama():
    with local.serve(MODEL, lambda *_: None) as server:
        yield server


@pytest.fixture(params=["anthropic", "openai"])
def model(request, llama, monkeypatch):
    monkeypatch.setenv(f"{request.param.upper()}_API_KEY", llama.api_key)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", llama.base_url)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{llama.base_url}/v1")
    return f"{request.param}/smol"


def test_answers_are_sampled_graded_and_cached(project, model):
    project.skill(assertions=[PARIS], prompts=PROMPTS, body="Answer in one short sentence.")
    arguments = ("--model", model, "--runs", 3, "--max-tokens", 60)
    skill = project.run(*arguments).skill
    assert (skill["trials"], skill["calls"]) == (12, 12)
    assert skill["pass_rate"] > 0
    assert skill["arms"]["with_skill"]["avg_tokens"] > 0
    assert "SmolLM2-135M" in skill["arms"]["baseline"]["served_models"][0]
    assert project.run(*arguments).skill["calls"] == 0


def test_a_cut_off_and_an_overflow_are_told_apart(project, model):
    project.skill(assertions=[PARIS], prompts=PROMPTS[:1], body="word " * 12_000)
    arms = project.run("--model", model, "--runs", 1, "--max-tokens", 1).skill["arms"]
    assert arms["with_skill"]["failure_modes"] == {"CONTEXT_LENGTH_EXCEEDED": 1}
    assert arms["baseline"]["failure_modes"] == {"CUT_OFF": 1}


def test_a_wrong_key_is_refused(project, model, monkeypatch):
    project.skill()
    monkeypatch.setenv(f"{model.partition('/')[0].upper()}_API_KEY", "wrong")
    result = project.run("--model", model)
    assert (result.code, "key was refused" in result.err) == (2, True)


def test_this_model_is_refused_as_a_judge_before_any_answer(project, model):
    project.skill(assertions=[JUDGED])
    result = project.run("--model", model, "--judge-model", model)
    assert (result.code, result.skill["trials"], "failed its controls" in result.err) == (2, 0, True)


def test_the_embedded_server_runs_a_skill_with_no_key(project):
    project.skill(assertions=[PARIS, JUDGED], prompts=PROMPTS, body="Answer in one short sentence.")
    skill = project.run("--model", f"local/{MODEL}", "--runs", 2, "--max-tokens", 60).skill
    assert (skill["trials"], skill["skipped_assertions"], skill["cost_usd"]) == (8, 2, 0)
    assert skill["pass_rate"] > 0
