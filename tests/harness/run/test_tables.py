"""What becomes of a folder's tables, and of paid results that a command does not select."""

import shutil
import threading

import pytest

from harness.exits import Incomplete
from harness.worker.jobs import Grade
from tests.harness.inprocess import ThreadPool, run_harness
from tests.harness.toy import CODE, RIGHT, WRONG_CODE, local, on, replay, write_tasks


@pytest.fixture
def run(out, toy_tasks, server):
    return lambda *more, **options: run_harness(
        out, *on(toy_tasks), *local(server), "rollouts=2", *more, **options
    )


def top_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_stored_rollouts_that_a_command_leaves_out_are_named(run, out, toy_tasks):
    assert "not in these tables" not in run().output
    assert (
        "3 paid rollouts of local are stored and not in these tables: 1 beyond rollouts=N, 2 on tasks that"
        in run("rollouts=1", "tasks.ids=[task0]").output
    )
    assert "4 since it is not in agents" in run_harness(out, *on(toy_tasks)).output
    assert "4 made with other settings" in run("agents.local.model=other", "regenerate=true").output


def test_validate_leaves_a_runs_tables_alone(run, out, toy_tasks):
    run()
    before = top_files(out)
    (toy_tasks / "task1" / "reference.py").write_text(WRONG_CODE)
    result = run_harness(out, "+experiment=validate", *on(toy_tasks))
    assert (result.status, "1 of 2 are sound" in result.output) == (1, True)
    assert top_files(out) == before


def test_a_folder_with_tables_but_no_store_is_refused(run, out, server):
    run()
    shutil.rmtree(out / "store")
    before = top_files(out)
    result = run()
    assert (result.status, "has tables but no store" in result.error, server.count) == (2, True, 4)
    assert (top_files(out), (out / "store").exists()) == (before, False)


def test_workers_that_cannot_be_started_leave_the_old_report(run, out):
    class Absent(ThreadPool):
        def offer(self, job):
            raise Incomplete("Ray did not start")

    run()
    before = top_files(out)
    assert run("rollouts=3", pool=Absent()).status == 3
    assert top_files(out) == before


@pytest.mark.sampled
@pytest.mark.parametrize("kind", ["generations", "grades", "spend", "settings", "."])
@pytest.mark.parametrize("zeroed", [slice(0, 512), slice(4, 300)])
def test_a_part_with_a_zeroed_block_is_set_aside(run, out, kind, zeroed):
    run("rollouts=1")
    part = max((out / "store" / kind).glob("*.parquet"))
    content = bytearray(part.read_bytes())
    content[zeroed] = bytes(len(content[zeroed]))
    part.write_bytes(content)
    result = run("rollouts=1")
    assert (result.status, result.rollouts.height, "damaged part" in result.output) == (0, 2, True)


def test_metadata_keys_that_differ_in_letter_case_are_one_column(run, toy_tasks, server):
    settings = toy_tasks / "task1" / "task.toml"
    settings.write_text('entry_point = "double"\n[metadata]\ntopic = "a"\nTopic = "b"\n')
    assert ("task1 has the metadata keys Topic and topic" in run().error, server.count) == (True, 0)
    settings.write_text('entry_point = "double"\n[metadata]\nTopic = "games"\n')
    result = run("rollouts=1")
    assert (result.status, result.rollouts["meta_topic"].to_list()) == (0, ["toys", "games"])


@pytest.mark.parametrize(
    ("name", "text"),
    [("task.toml", "x = " + "[" * 5000 + "]" * 5000), ("tests.py", "x = " + "-" * 100_000 + "1")],
    ids=["settings", "tests"],
)
def test_a_deeply_nested_task_file_is_bad_input(run, toy_tasks, name, text):
    (toy_tasks / "task1" / name).write_text(text)
    result = run()
    assert (result.status, str(toy_tasks) in result.error) == (2, True)


def test_a_tasks_rollouts_start_while_a_later_task_is_still_being_checked(out, tmp_path, server):
    called = threading.Event()

    class Slow(ThreadPool):
        def offer(self, job):
            last = any(isinstance(item, Grade) and item.task.id == "task19" for item in job.items)
            return (called.is_set() or not last) and super().offer(job)

    server.script = lambda _: called.set() or RIGHT
    result = run_harness(
        out, *on(write_tasks(tmp_path / "many", 20)), *local(server), "rollouts=1", pool=Slow()
    )
    assert (result.status, server.count) == (0, 20)


def test_a_replay_blames_no_agent_for_a_task_whose_reference_fails_too(out, tmp_path):
    tasks = write_tasks(tmp_path / "three", 3)
    (tasks / "task1" / "tests.py").write_text("def test_it():\n    import not_installed\n")
    rows = [{"task_id": f"task{at}", "solution": code} for at, code in enumerate([CODE, CODE, WRONG_CODE])]
    for _ in range(2):
        result = run_harness(out, *on(tasks), *replay(tmp_path / "samples.jsonl", *rows))
        assert result.rollouts["task", "status"].rows() == [("task0", "passed"), ("task2", "failed")]
        assert "the reference fails" in result.folder.read_manifest().excluded_tasks["task1"]
    alone = run_harness(tmp_path / "alone", *on(tasks), *replay(tmp_path / "one.jsonl", rows[1]))
    assert (alone.status, "every task failed the task check" in alone.error) == (2, True)
