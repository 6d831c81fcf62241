"""The one run loop: sample each study to its next look, and go on until its rule has decided."""

import asyncio
from collections.abc import Iterable
from datetime import UTC, datetime

from skillbench.agents.base import Job
from skillbench.analysis.rule import decide_study, schedule
from skillbench.core.errors import SkillbenchError
from skillbench.core.events import Watcher
from skillbench.core.experiment import Experiment, Limits, Slot
from skillbench.core.failures import Failure
from skillbench.core.keys import TrialKeys
from skillbench.core.records import Grade, GradeSheet, Journal, Records, Trial
from skillbench.core.suite import Case
from skillbench.core.text import count
from skillbench.core.work import Work
from skillbench.engine.answering import answer
from skillbench.engine.brakes import HaltedError
from skillbench.engine.caller import Switchboard
from skillbench.engine.grading import Grading
from skillbench.engine.inspecting import Inspecting
from skillbench.engine.judging import Judging
from skillbench.engine.locks import KeyedLocks
from skillbench.engine.loop import run_to_end
from skillbench.engine.staleness import stale_answers, stale_grades
from skillbench.engine.vetting import Vetting
from skillbench.store.cache import Cache
from skillbench.store.runs import RunFolder
from skillbench.workspace.keeping import open_for_inspection


def execute(experiment: Experiment, folder: RunFolder, cache: Cache, limits: Limits, watcher: Watcher) -> Records:
    """Do what the folder still lacks. However it ends, the journal says why and finished work is kept."""
    answerers = {arm.model.identity for study in experiment.studies for arm in study.arms}
    rivals = answerers - {judge.identity for judge in experiment.judges} if len(answerers) > 1 else set()
    scheduler = _Scheduler(experiment, folder, cache, Switchboard(limits, experiment.prices, watcher, rivals=rivals))
    run_to_end(scheduler.run, scheduler.board)
    return scheduler.close()


class _Scheduler:
    def __init__(self, experiment: Experiment, folder: RunFolder, cache: Cache, board: Switchboard) -> None:
        self.board = board
        self._experiment = experiment
        self._folder = folder
        self._cache = cache
        self._records = folder.records()
        self._control_charges = list(self._records.journal.control_charges)
        self._keys = [TrialKeys(study, experiment.salt) for study in experiment.studies]
        self._judging = Judging(board, cache, experiment.run_id, folder)
        inspecting = Inspecting(board, cache, experiment.run_id, experiment.sandbox, self._archive)
        self._grading = Grading(experiment.panel, self._judging, inspecting)
        to_vet = experiment.judges if experiment.panel.check else ()
        self._vetting = Vetting(self._judging, to_vet, self._control_charges, self._records.journal.vetted)
        self._locks = KeyedLocks()
        # A job answers and then grades, one call at a time, so the number of jobs bounds the calls in flight.
        self._room = asyncio.Semaphore(board.limits.concurrency)

    async def run(self) -> None:
        if objection := await self._vetting.before_grading():
            self.board.halt.pull(objection.message, objection.exit_code)
            return
        async with asyncio.TaskGroup() as studies:
            for position in range(len(self._experiment.studies)):
                studies.create_task(self._run_study(position))

    def close(self) -> Records:
        notes = tuple(dict.fromkeys([*self._records.journal.notes, *self.board.notes]))
        self._records.journal = Journal(
            stop=self.board.halt.stop,
            notes=notes,
            vetted=tuple(self._vetting.passed.values()),
            control_charges=tuple(self._control_charges),
        )
        try:
            self._folder.save(self._records.journal)
        except SkillbenchError as error:
            self.board.watcher.noted(str(error))
        return self._records

    async def _run_study(self, position: int) -> None:
        study, sampled = self._experiment.studies[position], 0
        looks = schedule(study.rule, len(study.suite.cases))
        for look in looks:
            slots = list(study.slots(position, look.repeats))
            self.board.watcher.sampling(position, len(slots))
            await self._fill(slot for slot in slots if slot.repeat > sampled)
            await self._refresh(slots)
            sampled = look.repeats
            if look is looks[-1] or self._is_judge_down(slots):
                return
            # Records of later looks may be there from before a resume, and their faults are not yet mended.
            decision = decide_study(study, position, self._records)
            if (decision.pending or decision.looks[-1]).repeats <= sampled:
                return

    async def _refresh(self, slots: list[Slot]) -> None:
        """Make the arms comparable again, where a model has changed since part of the work was cached."""
        trials, run_id, now = self._records.trials, self._experiment.run_id, datetime.now(UTC)
        study = self._experiment.studies[slots[0].study]
        if stale := stale_answers([trials[slot] for slot in slots if slot in trials], study, run_id):
            self._note_stale(stale, "sampled")
            for slot in stale:
                del trials[slot]
                self._folder.discard(slot)
            await self._fill(stale, since=now)
        ballots = [ballot for sheet in self._sheets(slots) for grade in sheet.grades for ballot in grade.ballots]
        if objection := await self._vetting.after_grading(ballots):
            self.board.halt.pull(objection.message, objection.exit_code)
            self._void(slots, "the judge has changed, and has not passed its controls")
        elif stale := stale_grades(self._sheets(slots), run_id):
            self._note_stale(stale, "graded")
            self._void(stale, "the run stopped before this was graded again")
            await self._fill(stale, since=now)

    def _note_stale(self, stale: list[Slot], redone: str) -> None:
        title = self._experiment.studies[stale[0].study].title
        self.board.note(
            f"{title}: {count(len(stale), 'answer')} had to be {redone} again. "
            "The cached work came from another served model, or was over 30 days older than the other arm's."
        )

    def _void(self, slots: list[Slot], reason: str) -> None:
        for sheet in self._sheets(slots):
            grades = tuple(
                Grade(assertion_id=each.assertion_id, failure=Failure.GRADE_ERROR, reason=reason)
                if each.ballots
                else each
                for each in sheet.grades
            )
            self._keep(sheet.model_copy(update={"grades": grades}))

    def _is_judge_down(self, slots: list[Slot]) -> bool:
        """More answers would only be paid for and left ungraded. `resume` goes on from here."""
        judged = [grade for sheet in self._sheets(slots) for grade in sheet.grades if grade.ballots]
        return bool(judged) and not any(grade.failure.policy.keep for grade in judged)

    def _sheets(self, slots: list[Slot]) -> list[GradeSheet]:
        return [sheet for slot in slots if (sheet := self._records.sheet(slot))]

    async def _fill(self, slots: Iterable[Slot], since: datetime | None = None) -> None:
        """Cached work from before `since` is not used."""
        async with asyncio.TaskGroup() as jobs:
            for slot in slots:
                await self._room.acquire()
                jobs.create_task(self._job(slot, since)).add_done_callback(lambda _: self._room.release())
                await asyncio.sleep(
                    0
                )  # studies take turns, so that one whose calls all fail is not taken for an outage

    async def _job(self, slot: Slot, since: datetime | None) -> None:
        try:
            trial = self._records.trials.get(slot)
            if trial is None or not trial.failure.policy.keep:
                trial = await self._answer(slot, since)
            sheet = self._records.sheet(slot)
            if sheet is None or not sheet.is_final:
                earlier = self._records.sheets.get(slot)
                sheet = await self._grading.sheet(self._case(slot), trial, earlier.charges if earlier else (), since)
                self._keep(sheet)
        except HaltedError:
            return
        except SkillbenchError as error:
            self.board.halt.pull(str(error), error.exit_code)
            return
        self.board.watcher.graded(trial, sheet)

    async def _answer(self, slot: Slot, since: datetime | None) -> Trial:
        key, run_id = self._keys[slot.study][slot], self._experiment.run_id
        async with self._locks[key]:
            cached = self._cache.get(key, Trial)
            if cached and (since is None or cached.run_id == run_id):
                archive = self._archive(cached.work) if cached.work else None
                if archive or not cached.work:
                    trial = cached.model_copy(update={"slot": slot})
                    self._keep(trial, archive)
                    return trial
            arm = self._experiment.studies[slot.study].arm(slot.arm)
            reply = await answer(Job(self._case(slot).task, arm, slot.repeat, self._experiment.sandbox), self.board)
            trial = Trial(
                key=key,
                run_id=run_id,
                created_at=datetime.now(UTC),
                slot=slot,
                output=reply.text,
                failure=reply.failure,
                detail=reply.detail,
                usage=reply.usage,
                cost_usd=reply.cost_usd,
                duration_ms=reply.duration_ms,
                served_model=reply.served_model,
                cost_is_reported=reply.cost_is_reported,
                transcript=reply.transcript,
                work=reply.work,
            )
            try:
                if trial.failure.policy.keep:
                    self._cache.put(trial, reply.archive)
            finally:
                self._keep(trial, reply.archive)
            return trial

    def _archive(self, work: Work) -> bytes | None:
        return self._folder.archives.get(work) or self._cache.archives.get(work)

    def _keep(self, record: Trial | GradeSheet, archive: bytes | None = None) -> None:
        if archive:
            self._folder.archives.put(archive)
            open_for_inspection(archive, self._folder.workspace(record.slot))
        self._folder.save(record)
        if isinstance(record, Trial):
            self._records.trials[record.slot] = record
        else:
            self._records.sheets[record.slot] = record

    def _case(self, slot: Slot) -> Case:
        return self._experiment.studies[slot.study].suite.cases[slot.case]
