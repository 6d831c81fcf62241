"""--batch, through both SDKs."""

import itertools
import json
import os
import shutil
import signal
import socket
import threading
from datetime import UTC, datetime, timedelta

import pytest

from skillbench.engine.batching import courier
from skillbench.providers.batches.anthropic import AnthropicBatches
from skillbench.providers.batches.openai import OpenAIBatches
from skillbench.store import files
from tests.support.batches import CANCEL, EXPIRE, LOSE, FakeBatches
from tests.support.project import JUDGED, KEY, finish
from tests.support.server import RESET, Raw, Say, error, helpful, honest, verdicts

BATCH = ("--batch", "--runs", 2)  # 12 answers to a skill


@pytest.fixture
def batches(fake, monkeypatch):
    monkeypatch.setattr(courier, "FIRST_POLL_SECONDS", 0.001)
    monkeypatch.setattr(courier, "SECONDS_TO_BE_LISTED", 0.001)
    return FakeBatches(fake)


def at_first(times, reply, then, when=lambda _: True):
    left = iter(range(times))
    return lambda asked: reply if when(asked) and next(left, None) is not None else then(asked)


def fault_at(step, reply, times=1):
    return at_first(times, reply, lambda _: None, lambda now: now == step)


def test_a_whole_run_is_one_batch_of_answers_and_one_of_grades_at_half_price(project, either, batches):
    for name in ("flowers", "trees"):
        project.skill(name, assertions=[JUDGED])
    batches.is_ready = lambda batch: batch.polls > 2
    batched = project.run(*BATCH)
    assert (batched.code, batches.sizes) == (0, [24, 24])
    assert [(call.number, call.is_control) for call in batches.direct_calls] == [(n, True) for n in (1, 2, 3, 4)]
    assert project.read("reports/latest.json")["skills"][0]["avg_duration_ms_with_skill"] is None

    direct = project.run("--runs", 2, "--no-cache")
    for ours, theirs in zip(batched.json["skills"], direct.json["skills"], strict=True):
        assert ours["cost_usd"] == pytest.approx(theirs["cost_usd"] / 2)
        assert (ours["delta"], ours["calls"], ours["judges"]) == (1, theirs["calls"], theirs["judges"])


def test_cached_work_is_left_out(project, either, batches):
    project.skill(assertions=[JUDGED])
    project.run("--runs", 1)
    assert [project.run(*BATCH).code for _ in range(2)] == [0, 0]
    assert batches.sizes == [6, 6]


def test_a_bad_judge_costs_no_answers(project, server, batches):
    project.skill(assertions=[JUDGED])
    server.judge = lambda call: verdicts(call, lambda claim: True)
    assert (project.run(*BATCH).code, batches.sizes) == (2, [])


def test_votes_share_the_batch_of_grades_and_a_rubrics_steps_are_written_once(project, server, batches):
    project.skill(assertions=[{"id": "clear", "type": "rubric", "criteria": "It is clear.", "dimensions": ["order"]}])

    def judge(call):
        if "steps" in call.schema["properties"]:
            return '{"steps": ["Read it aloud."]}'
        score = 5 if "marigold" in call.judged_answer else 1
        return json.dumps({"claim_1": {"analysis": "Read.", "scores": {"order": score}}})

    server.judge = judge
    done = project.run(*BATCH, "--judge-votes", 3, "--no-judge-check")
    assert (done.skill["delta"], sorted(batches.sizes), done.json["calls"]) == (1, [1, 12, 36], 49)


@pytest.mark.parametrize(("limit", "value"), [("most_requests", 5), ("most_bytes", 1500)])
def test_a_batch_is_split_at_the_providers_limits(project, either, batches, monkeypatch, limit, value):
    project.skill()
    for api in (AnthropicBatches, OpenAIBatches):
        monkeypatch.setattr(api, limit, value)
    assert (project.run(*BATCH).code, sum(batches.sizes)) == (0, 12)
    assert max(batches.sizes) <= 5
    assert all(len(json.dumps([call.body for call in batch.calls])) < 1500 for batch in batches.submitted)


def test_the_forecast_is_halved_and_the_cap_is_kept_before_submitting(project, server, batches):
    project.skill()
    most = project.run(*BATCH, "--dry-run").json["most_cost_usd"]
    assert most == pytest.approx(project.run("--runs", 2, "--dry-run").json["most_cost_usd"] / 2, abs=1e-6)
    stopped = project.run(*BATCH, "--max-cost-usd", most * 0.99)
    assert (stopped.code, server.calls, "before submitting a batch of 12" in stopped.said) == (3, [], True)
    assert (project.cli("resume", "latest", "--max-cost-usd", most * 1.01).code, batches.sizes) == (0, [12])


class TestItems:
    @pytest.mark.parametrize("fault", [EXPIRE, LOSE, error(500), error(429)], ids=["expired", "lost", "500", "429"])
    def test_passing_faults_are_sent_again(self, project, either, batches, fault):
        project.skill()
        either.answer = at_first(2, fault, helpful)
        done = project.run(*BATCH)
        assert (done.code, done.skill["ungraded"], batches.sizes) == (0, 0, [12, 2])

    @pytest.mark.parametrize(("fault", "sizes"), [(EXPIRE, [12, 6, 6]), (CANCEL, [12])], ids=["expired", "cancelled"])
    def test_what_still_fails_is_ungraded_and_left_to_resume(self, project, either, batches, fault, sizes):
        project.skill()
        either.answer = lambda call: helpful(call) if call.has_skill else fault
        stopped = project.run(*BATCH)
        assert (stopped.code, stopped.skill["ungraded"], batches.sizes) == (3, 6, sizes)
        either.answer = helpful
        assert (project.cli("resume", "latest").code, batches.sizes) == (0, [*sizes, 6])

    @pytest.mark.parametrize(
        "reply", [Say("so", "length"), Say("No.", "refusal"), error(400, "prompt is too long")], ids=repr
    )
    def test_the_models_own_doing_is_cached(self, project, either, batches, reply):
        project.skill()
        either.answer = lambda call: reply
        assert [project.run(*BATCH).code for _ in range(2)] == [1, 1]
        assert batches.sizes == [12]

    def test_a_denial_stops_the_run_and_the_key_is_stored_nowhere(self, project, either, batches):
        project.skill()
        either.answer = at_first(1, error(401, f"bad key {KEY}"), helpful)
        stopped = project.run(*BATCH)
        assert (stopped.code, "bad key [key]" in stopped.said) == (2, True)
        assert not any(KEY.encode() in path.read_bytes() for path in project.root.rglob("*") if path.is_file())
        assert (project.cli("resume", "latest").code, batches.sizes) == (0, [12, 1])

    @pytest.mark.parametrize("feature", ["temperature", "schema"])
    def test_what_the_judge_rejects_is_dropped(self, project, either, batches, feature):
        project.skill(assertions=[JUDGED])

        def judge(call):
            uses = {"temperature": "temperature" in call.body, "schema": call.schema}[feature]
            return error(400, f"{feature} is not supported") if uses else honest(call)

        either.judge = judge
        done = project.run(*BATCH, "--no-judge-check")
        assert (done.code, batches.sizes, done.json["calls"]) == (0, [12, 12, 12], 24)
        assert done.skill["judges"][0]["temperatures"] == [None if feature == "temperature" else 0]

    def test_a_temperature_goes_with_the_api_version_that_takes_it(self, project, fake, batches, monkeypatch):
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        project.skill(assertions=[JUDGED])
        project.run(*BATCH)
        sent = [
            (call.body.get("temperature"), call.headers["anthropic-version"] == "2023-06-01") for call in fake.calls
        ]
        assert set(sent) == {(None, False), (0, True)}

    def test_an_unreadable_verdict_is_asked_for_once_more_and_each_call_is_billed_once(self, project, either, batches):
        project.skill(assertions=[JUDGED])
        either.judge = lambda call: "Looks fine." if "marigold" in call.judged_answer else honest(call)
        stopped = project.run(*BATCH, "--no-judge-check")
        assert (stopped.code, batches.sizes, stopped.json["calls"]) == (3, [12, 12, 6], 30)
        either.judge = honest
        done = project.cli("resume", "latest", "--json")
        assert (done.code, batches.sizes[3:], done.json["calls"]) == (0, [6], 36)

    def test_a_line_separator_in_an_answer_does_not_split_its_row(self, project, either, batches):
        project.skill()
        either.answer = lambda call: f"{helpful(call)}\u2028\x85"
        assert (project.run(*BATCH).code, batches.sizes) == (0, [12])


class TestWholeBatches:
    @pytest.mark.parametrize("step", ["upload", "submit", "submitted", "poll", "download"])
    @pytest.mark.parametrize("fault", [error(503), RESET, Raw("<html>")], ids=["503", "reset", "html"])
    def test_a_passing_fault_never_means_a_second_batch(self, project, either, batches, step, fault):
        project.skill()
        batches.fault = fault_at(step, fault)
        assert (project.run(*BATCH).code, batches.sizes) == (0, [12])

    @pytest.mark.parametrize("step", ["poll", "download"])
    @pytest.mark.parametrize("way_on", [("resume", "latest"), ("run", *BATCH)], ids=["resume", "rerun"])
    def test_it_is_collected_after_an_outage(self, project, either, batches, step, way_on):
        project.skill(assertions=[JUDGED])
        batches.fault = lambda now: error(503) if now == step and len(batches.submitted) == 2 else None
        stopped = project.run(*BATCH, "--retries", 1)
        assert (stopped.code, "(batch_1) is left running" in stopped.said) == (3, True)
        batches.fault = lambda now: None
        assert (project.cli(*way_on).code, batches.sizes) == (0, [12, 12])
        assert (project.cli("resume", stopped.json["run_id"]).code, batches.sizes) == (0, [12, 12])

    def test_a_batch_that_is_listed_late_is_not_sent_again(self, project, either, batches):
        project.skill()
        batches.fault = at_first(1, Raw('{"data": []}'), fault_at("submitted", RESET), lambda now: now == "list")
        assert (project.run(*BATCH).code, batches.sizes) == (0, [12])

    @pytest.mark.parametrize("field", ["created_at", "format"])
    def test_another_runs_batch_that_is_too_old_or_too_new_is_passed_over(self, project, server, batches, field):
        project.skill()
        batches.fault = fault_at("poll", error(503))
        project.run(*BATCH, "--retries", 0)
        [record] = project.root.glob("reports/*/batches/*.json")
        value = {"created_at": (datetime.now(UTC) - timedelta(days=30)).isoformat(), "format": 99}[field]
        record.write_text(json.dumps(project.read(record) | {"id": "forgotten", field: value}))
        assert (project.run(*BATCH).code, batches.sizes) == (0, [12, 12])

    def test_a_run_that_cannot_use_a_pending_batch_says_how_to_collect_it(self, project, server, batches):
        project.skill()
        batches.fault = fault_at("poll", error(503))
        run_id = project.run(*BATCH, "--retries", 0).json["run_id"]
        assert f"batch pending. `skillbench resume {run_id}`" in project.run("--runs", 2).said

    @pytest.mark.parametrize(
        ("status", "said"),
        [(404, "leave out --batch"), (501, "leave out --batch"), (413, "HTTP 413"), (401, "was refused")],
    )
    def test_a_refused_batch_stops_the_run_and_is_not_cached(self, project, either, batches, status, said):
        project.skill()
        batches.fault = fault_at("submit", error(status))
        stopped = project.run(*BATCH)
        assert (stopped.code, said in stopped.said, "left running" in stopped.said) == (2, True, False)
        assert (project.run(*BATCH).code, batches.sizes) == (0, [12])

    def test_a_batch_that_is_gone_is_sent_again_only_when_the_user_says(self, project, server, batches):
        project.skill()
        batches.fault = fault_at("poll", error(404), times=2)
        project.run(*BATCH)
        [record] = project.root.glob("reports/*/batches/*.json")
        assert (record.name in project.cli("resume", "latest").said, batches.sizes) == (True, [12])
        record.unlink()
        assert (project.cli("resume", "latest").code, batches.sizes) == (0, [12, 12])

    @pytest.mark.parametrize(
        ("cause", "code", "sent", "said"),
        [("invalid_request", 2, 1, "cannot be batched"), ("token_limit_exceeded", 3, 3, "fewer at a time")],
    )
    def test_a_batch_that_fails_validation_says_why(self, project, server, batches, cause, code, sent, said):
        project.skill()
        errors = {"data": [{"code": cause, "message": "This model cannot be batched."}]}
        batches.ending = {"status": "failed", "errors": errors, "output_file_id": None, "error_file_id": None}
        stopped = project.run(*BATCH)
        assert (stopped.code, batches.sizes, said in stopped.said) == (code, [12] * sent, True)

    def test_results_that_are_published_late_are_waited_for(self, project, either, batches):
        project.skill()
        batches.fault = fault_at("download", Raw(""), times=2)
        assert (project.run(*BATCH).code, batches.sizes) == (0, [12])

    def test_a_batch_with_no_results_is_sent_again_only_by_resume(self, project, either, batches):
        project.skill()
        either.answer = lambda call: LOSE
        stopped = project.run(*BATCH)
        assert (stopped.code, stopped.skill["ungraded"], batches.sizes) == (3, 12, [12])
        either.answer = helpful
        assert (project.cli("resume", "latest").code, batches.sizes) == (0, [12, 12])

    def test_an_endpoint_that_is_down_is_not_said_to_have_a_batch(self, project, either, monkeypatch):
        project.skill()
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
                monkeypatch.setenv(name, f"http://127.0.0.1:{deaf.getsockname()[1]}")
            stopped = project.run(*BATCH, "--retries", 1)
        assert (stopped.code, "Cannot submit a batch" in stopped.said) == (3, True)
        assert list(project.root.glob("reports/*/batches/*.json")) == []


class TestPlainGateways:
    @staticmethod
    def without_a_list(fault):
        return lambda now: error(404) if now == "list" else fault(now)

    @pytest.mark.parametrize(("step", "fault"), [("upload", RESET), ("submit", error(500))], ids=["upload", "submit"])
    def test_a_batch_that_was_not_taken_is_sent_again(self, project, either, batches, step, fault):
        project.skill()
        batches.fault = self.without_a_list(fault_at(step, fault))
        assert (project.run(*BATCH).code, batches.sizes) == (0, [12])

    def test_resume_gets_past_an_outage(self, project, either, batches):
        project.skill()
        batches.fault = self.without_a_list(fault_at("submit", error(503), times=2))
        assert project.run(*BATCH, "--retries", 1).code == 3
        assert (project.cli("resume", "latest").code, batches.sizes) == (0, [12])

    @pytest.mark.parametrize("fault", [RESET, error(504)], ids=["reset", "504"])
    def test_after_a_lost_reply_only_the_user_has_it_sent_again(self, project, either, batches, fault):
        project.skill()
        batches.fault = self.without_a_list(fault_at("submitted", fault))
        for stopped in (project.run(*BATCH), project.cli("resume", "latest")):
            assert (stopped.code, "may pay for it twice" in stopped.said, batches.sizes) == (2, True, [12])
            assert "left running" not in stopped.said
        [record] = project.root.glob("reports/*/batches/*.json")
        record.unlink()
        assert (project.cli("resume", "latest").code, batches.sizes) == (0, [12, 12])

    @pytest.mark.parametrize("is_here", [True, False])
    def test_a_results_url_is_followed_only_within_the_endpoint(self, project, fake, batches, monkeypatch, is_here):
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        project.skill()
        origin = fake.url if is_here else fake.url.replace("127.0.0.1", "localhost")
        batches.ending = {"results_url": f"{origin}/v1/files/batch_0/content"}
        paths, route = [], fake.routes
        fake.routes = lambda method, path, *rest: paths.append(path) or route(method, path, *rest)
        assert project.run(*BATCH).code == 0
        assert paths[-1] == ("/v1/files/batch_0/content" if is_here else "/v1/messages/batches/batch_0/results")


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(("sent", "step"), [("SIGINT", "poll"), ("SIGKILL", "submitted"), ("SIGKILL", "submit")])
def test_going_on_after_a_signal_pays_for_one_batch(project, either, batches, sent, step):
    project.skill()
    reached = threading.Event()

    def hang(now):
        if now != step:
            return None
        reached.set()
        either.closing.wait()
        return RESET

    batches.fault = hang
    process = project.spawn("run", *BATCH)
    assert reached.wait(120)
    process.send_signal(getattr(signal, sent))
    stopped = finish(process)
    if sent == "SIGINT":
        assert (stopped.code, "left running" in stopped.said, "skillbench resume" in stopped.said) == (130, True, True)

    batches.fault = lambda now: None
    protocol = "openai" if "OPENAI_API_KEY" in os.environ else "anthropic"
    body = {"model": "other", "messages": [{"role": "user", "content": "Someone else's"}]}
    strangers = [batches.add(protocol, [(f"theirs-{n}", body) for n in range(12)]) for _ in range(3)]
    done = project.cli("resume", "latest", "--json")
    assert (done.code, done.skill["delta"], len(batches.submitted)) == (0, 1, 1 + len(strangers))


@pytest.mark.parametrize("claims", [[JUDGED, "It is about 'nothing'."], [JUDGED]], ids=["overlapping", "covered"])
def test_skills_that_share_an_answer_and_a_claim_make_no_call_at_full_price_or_uncounted(
    project, server, batches, claims
):
    project.skill("one", prompts=["Same?"], assertions=[JUDGED, "It is about 'marigold'."])
    project.skill("two", prompts=["Same?"], assertions=claims)
    done = project.run(*BATCH, "--no-judge-check")
    assert (batches.direct_calls, done.json["calls"]) == ([], len(server.calls))


def test_an_edited_claim_is_asked_alone(project, server, batches):
    for word in ("marigold", "take"):
        project.skill(assertions=[JUDGED, f"It is about '{word}'."])
        project.run(*BATCH)
    assert [list(call.claims.values()) for call in batches.submitted[-1].calls] == [["It is about 'take'."]] * 12


def test_a_reply_that_failed_and_was_billed_is_counted_once(project, either, batches):
    project.skill()
    either.answer = lambda call: helpful(call) if call.has_skill else Say("Half", "unheard_of")
    stopped = project.run(*BATCH)
    assert (stopped.code, batches.sizes, stopped.json["calls"]) == (3, [12, 6, 6], 24)


class Killed(BaseException):
    pass


def test_a_kill_before_any_write_never_means_a_request_sent_twice(project, server, batches, monkeypatch):
    def run_with(writes):
        allowed = iter([files.replacing] * writes)

        def replacing(path):
            for real in allowed:
                return real(path)
            raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(files, "replacing", replacing)
            with pytest.raises((Killed, BaseExceptionGroup)):
                project.run("--batch", "--runs", 1, "--no-judge-check")

    project.skill(assertions=[JUDGED, "It is about 'marigold'."], prompts=1)
    for writes in itertools.count(2):  # the first two make the run's folder
        run_with(writes)
        had_ended = any(project.root.glob("reports/*/journal.json"))
        assert (project.cli("resume", "--json").skill["delta"], batches.sizes, batches.direct_calls) == (1, [2, 2], [])
        if had_ended:
            break
        for made in (server.calls, batches.submitted):
            made.clear()
        for folder in ("reports", ".skillbench"):
            shutil.rmtree(project.root / folder)
