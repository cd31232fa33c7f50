"""Gives a further reviewer the reviews that it wrote while it was stored as the run's only one."""

import polars as pl

from analysis.tables.runfolder import RunFolder
from analysis.tables.stored import RESULT_KEY, scan_records
from harness.plan.planner import Plan
from harness.stages.review import UNLABELLED, Review
from harness.store.parts import Store


def carry_over(plan: Plan, folder: RunFolder) -> None:
    """A review's key does not hold its label, so it is found again whatever its reviewer is now called."""
    taken = {task.stages.get(UNLABELLED) for task in plan.tasks.values()}
    for stage in plan.experiment.stages:
        if not (isinstance(stage, Review) and stage.label and folder.parts(UNLABELLED)):
            continue
        # Two reviewers with equal settings are two opinions, and never share a review.
        keys = {task.stages[stage.name] for task in plan.tasks.values()} - taken
        taken |= keys
        owned = scan_records(folder, stage.name).select(*RESULT_KEY)
        schema = pl.Schema({**RESULT_KEY, **stage.columns})
        store = Store(folder, {stage.name: schema})
        for part in folder.parts(UNLABELLED):
            rows = pl.scan_parquet(part.read_bytes()).filter(pl.col("key").is_in(list(keys)))
            for row in rows.join(owned, list(RESULT_KEY), "anti").collect().iter_rows(named=True):
                store.add(stage.name, {name: row.get(stage.unlabelled(name)) for name in schema})
        store.close()
