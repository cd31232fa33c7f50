"""A rollout's way: generate, store, grade, assess. Each step is a queue, and each result feeds the next."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

import polars as pl

from analysis.tables.schema import Status
from harness.plan.backlog import Backlog, Rollout
from harness.plan.planner import Plan
from harness.plan.taskcheck import TaskCheck
from harness.run.progress import Progress
from harness.run.queues import Queue
from harness.run.records import RecordWriter
from harness.stages.protocol import Submission
from harness.tasks.protocol import Verdict
from harness.worker.jobs import Assess, Fault, Generate, Generated, Grade, Item, Result

_MOST_TO_GRADE = 512
"""Nothing more is generated or read from the store while this many solutions wait to be graded."""
_LOOK_AHEAD = 4096


class Pipeline:
    def __init__(
        self, plan: Plan, backlog: Backlog, check: TaskCheck, records: RecordWriter, progress: Progress
    ) -> None:
        self._plan, self._backlog, self._check = plan, backlog, check
        self._records, self._progress = records, progress
        # Equal solutions to a task are graded once. All three are by key joined to solution digest.
        self._verdicts = backlog.verdicts()
        self._awaiting: dict[str, list[Rollout]] = {}
        self._assessed = {stage: backlog.assessed(stage) for stage in backlog.to_assess}
        self._graded_before: dict[str, list[dict[str, str]]] = defaultdict(list)
        """For each stage, the solutions to read back from the store, since their grades were reused."""

        self.to_check: Queue[Grade] = Queue()
        self.to_generate: Queue[Generate] = Queue()
        self._solved: Queue[Rollout] = Queue()
        self.to_grade: Queue[Grade] = Queue()
        self.to_assess: dict[str, Queue[Assess]] = {stage: Queue() for stage in backlog.to_assess}

    def admit(self, backlog: Backlog, tasks: Iterable[str]) -> None:
        """Queues some work, and the check of some tasks."""
        for trial in (trial for task in tasks for trial in self._check.missing(task)):
            if trial.name not in self._awaiting:
                self._awaiting[trial.name] = []
                self.to_check.put(trial)
        self.to_generate.extend(
            Generate(key, agent, self._plan.tasks[task].task, rollout)
            for key, agent, task, rollout in backlog.to_generate.iter_rows()
        )
        self._solved.extend(backlog.stored_rollouts())
        self._solved.extend(map(self._records.recorded, backlog.to_record))
        for stage, wanted in backlog.to_assess.items():
            self.to_assess[stage].extend(backlog.assessments(stage, wanted))

    def advance(self, item: Item, result: Result) -> None:
        """Stores one step's result, and queues the step after it."""
        match item, result:
            case Generate() as generation, Generated() as generated:
                rollout = self._records.generated(generation, generated)
                self._records.once_saved(partial(self.grade, rollout))
            case Grade() as grade, Verdict() as verdict:
                self._check.record(grade.name, self._records.graded(grade, verdict))
                passed = self._verdicts.setdefault(grade.name, verdict.reason is None)
                for rollout in self._awaiting.pop(grade.name, ()):
                    self._count(rollout, passed)
                    self._assess(rollout, verdict)
            case Assess() as assessment, Mapping() as columns:
                self._records.assessed(assessment, columns)

    def grade(self, rollout: Rollout, verdict: Verdict | None = None) -> None:
        """`verdict` is given if the rollout was graded in its open workspace."""
        planned = self._plan.tasks[rollout.task]
        item = Grade(planned.grade, planned.task, rollout.solution)
        if item.name in self._verdicts:
            self._count(rollout, self._verdicts[item.name])
            self._assess(rollout, None)
            return
        if item.name not in self._awaiting and verdict is None:
            self.to_grade.put(item)
        self._awaiting.setdefault(item.name, []).append(rollout)
        if verdict is not None:
            self.advance(item, verdict)

    def give_up(self, item: Item, fault: Fault) -> None:
        """Each rollout that waited on the item ends as an error."""
        lost: list[Generate] | list[Rollout] = [item] if isinstance(item, Generate) else []
        if isinstance(item, Grade):
            self._check.record(item.name, fault)
            lost = self._awaiting.pop(item.name, [])
        for rollout in lost:
            self._records.errored(rollout.key, fault)
            self._progress.count(rollout.agent, Status.ERROR)

    def retry(self, item: Item, seconds: float) -> None:
        match item:
            case Generate():
                self.to_generate.put_later(item, seconds)
            case Grade():
                self.to_grade.put_later(item, seconds)
            case Assess():
                self.to_assess[item.stage].put_later(item, seconds)

    def next_generation(self, *, out_of_turn: bool = False) -> Generate | None:
        """None while grading is far behind, or while its task is being checked.

        `out_of_turn` then takes a later rollout of a task that has passed its check.
        """
        while len(self.to_grade) < _MOST_TO_GRADE and (waiting := self.to_generate.peek(1)):
            if not self._check.rules_out(task := waiting[0].task.id):
                if task not in self._check.pending:
                    return waiting[0]
                later = self.to_generate.peek(_LOOK_AHEAD) if out_of_turn else ()
                return next((item for item in later if self._check.passed(item.task.id)), None)
            self.to_generate.take(waiting)
            self._progress.skip(waiting[0].agent)
        return None

    def refill(self) -> bool:
        """Reads more solutions from the store. Returns whether any is still to be made or graded."""
        while len(self.to_grade) < _MOST_TO_GRADE and (solved := self._solved.peek(1)):
            self._solved.take(solved)
            self.grade(solved[0])
        return bool(self._awaiting or self.saving or self.to_generate)

    @property
    def saving(self) -> bool:
        """Whether a generation may be on its way to the disk, and so in no queue."""
        return self._records.urgent

    def read_back(self) -> None:
        """Queues the assessment of solutions whose grades were reused. It reads all the stored grades."""
        while self._graded_before:
            stage, wanted = self._graded_before.popitem()
            self._records.save()
            self.to_assess[stage].extend(self._backlog.assessments(stage, pl.DataFrame(wanted)))

    def _assess(self, rollout: Rollout, verdict: Verdict | None) -> None:
        planned, solution = self._plan.tasks[rollout.task], rollout.solution
        for stage, key in planned.stages.items():
            if key + solution.digest in self._assessed[stage]:
                continue
            self._assessed[stage].add(key + solution.digest)
            if verdict is None:
                self._graded_before[stage].append(
                    {
                        "task": rollout.task,
                        "grade": planned.grade,
                        "solution_digest": solution.digest,
                        "key": key,
                    }
                )
            else:
                submission = Submission(planned.task, solution, verdict.reason is None, verdict.changes)
                self.to_assess[stage].put(Assess(key, stage, submission))

    def _count(self, rollout: Rollout, passed: bool) -> None:
        self._progress.count(
            rollout.agent, Status.PASSED if passed and not rollout.forfeit else Status.FAILED
        )
