"""`baseline=`: earlier results that a run is held against as it goes, so that it can stop early."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from analysis.errors import InputError
from analysis.gate import sequential, staged
from analysis.gate.results import GateResult
from analysis.gate.rules import Decision, Rules
from analysis.importers.run import LoadedRun, read_runs
from analysis.tables.assemble import assemble
from analysis.tables.manifest import Manifest
from analysis.tables.runfolder import RunFolder
from analysis.tables.schema import ROLLOUTS
from harness.plan.planner import Plan
from harness.run.checks import CheckedPlan


class Baseline:
    def __init__(self, path: Path, plans: Sequence[Plan], folder: RunFolder) -> None:
        """Refuses a baseline that does not fit the run."""
        (self._baseline,) = read_runs([path])
        self._folder = folder
        self.gate: GateResult | None = None
        """With `max_drop`, once the run has been driven."""
        if len(plans) > 1:
            raise InputError("baseline cannot be used in a sweep: stopping early would bias it")
        (plan,) = plans
        settings = plan.experiment.settings
        self._rules = Rules(max_drop=settings.max_drop, skip_changed=settings.skip_changed)
        tests = {name: task.tests for name, task in plan.tasks.items()}
        if settings.max_drop is None:
            sequential.check(self._baseline, list(plan.origins), tests)
        else:
            planned = dict(plan.rows.group_by("agent").len().iter_rows())
            nothing_yet = LoadedRun(
                pl.DataFrame(schema=ROLLOUTS), Manifest(tasks=tests, planned=planned), folder.root
            )
            staged.standing(self._baseline, nothing_yet, plan.rows, self._rules)

    def drive(
        self, job: CheckedPlan, drive: Callable[[Plan], None], out_of_budget: Callable[[], bool]
    ) -> str | None:
        """Drives parts of the job's plan. Returns the verdict against the baseline, if it ended the run."""
        if self._rules.max_drop is not None:
            self.gate = self._gate(job, drive)
            early = assemble(self._folder).select("task").collect().height < job.plan.rows.height
            decided = self.gate.outcome is not Decision.INCONCLUSIVE
            return f"the gate's decision is {self.gate.outcome}" if decided and early else None
        most = job.plan.rounds
        for rounds in range(1, most + 1):
            drive(job.plan.only(pl.col("rollout") == rounds - 1))
            if out_of_budget():
                break
            if rounds < most and (verdict := self._verdict(job.plan.only(pl.col("rollout") < rounds))):
                return verdict
        return None

    def _verdict(self, plan: Plan) -> str | None:
        """Without `max_drop`: the sequential test's verdict, once it has one for every agent."""
        table = assemble(self._folder, plan.rows.lazy()).collect()
        verdicts = [sequential.verdict(self._baseline, table.filter(agent=name)) for name in plan.origins]
        return "; ".join(map(str, verdicts)) if all(verdicts) else None

    def _gate(self, job: CheckedPlan, drive_part: Callable[[Plan], None]) -> GateResult:
        """With `max_drop`: drives the rollouts that the gate asks for, until it decides or none can run."""

        def drive(wanted: pl.DataFrame) -> None:
            rows = job.plan.rows.join(wanted, wanted.columns, "semi", maintain_order="left")
            drive_part(replace(job.plan, rows=rows))

        # This first call runs the task check, and tries an earlier command's errors again.
        drive(assemble(self._folder).select(staged.KEYS).collect())
        asked = None
        while True:
            rollouts = assemble(self._folder).collect()
            candidate = LoadedRun(rollouts, self._folder.read_manifest(), self._folder.root, self._folder)
            now = staged.standing(self._baseline, candidate, staged.planned_rollouts(candidate), self._rules)
            wanted = set(now.wanted.iter_rows())
            if not wanted or wanted == asked:
                return now.result
            asked = wanted
            drive(now.wanted)
