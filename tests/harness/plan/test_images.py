"""Runs on more images than the cache holds, pulled by the real engine from a loopback registry."""

import json
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from agents import Agent, Attempt, Brief, Call, Kind
from harness.reasons import Reason
from harness.sandbox.protocol import Environment
from harness.tasks.protocol import Solution, Task, Verdict
from tests.harness.inprocess import run_harness
from tests.harness.toy import replay


@dataclass(frozen=True)
class PullingTask(Task):
    """Needs its image for the workspace and for grading, but starts no container."""

    name: str
    repository: str
    image: str
    reference = Solution("right")

    id = property(lambda self: self.name)
    metadata = property(lambda self: {"repository": self.repository})
    briefs = property(lambda self: [Brief(self.name, Kind.REPOSITORY, "Do it.")])
    workspace_environment = grading_environment = property(lambda self: Environment(image=self.image))

    def grading_inputs(self):
        return self.name

    @contextmanager
    def open(self, sandbox, mounts):
        sandbox.prepare(self.workspace_environment)
        yield SimpleNamespace(workspace=None)

    def grade(self, solution, sandbox):
        sandbox.prepare(self.grading_environment)
        return Verdict(None if solution.text.startswith("right") else Reason.WRONG)


@dataclass(frozen=True)
class PullingTasks:
    images: tuple[str, ...]

    def load(self):
        half = len(self.images) // 2
        return [PullingTask(f"t{at}", "ab"[at >= half], image) for at, image in enumerate(self.images)]


@dataclass(frozen=True)
class Solver(Agent):
    style: str = ""

    def solve(self, brief, context):
        context.workspace()
        context.meter.admit()
        context.meter.record(Call("m", 1, 1, 1.0))
        return Attempt(f"right {self.style} {context.rollout}")


@pytest.fixture
def run(out, tmp_path, registry):
    def run(tasks, room, *more):
        images = registry.images or [registry.publish(f"i{at}")[0] for at in range(tasks)]
        source, agent = ({"_target_": f"{__name__}.{name}"} for name in ("PullingTasks", "Solver"))
        for group, content in (("tasks", {**source, "images": images}), ("agents", {"a": agent})):
            (tmp_path / "own" / group).mkdir(parents=True, exist_ok=True)
            (tmp_path / "own" / group / "own.yaml").write_text(json.dumps(content))
        settings = ["tasks=own", "agents=[own]", f"sandbox.image_cache_gb={(room + 0.5) / 1000}"]
        return run_harness(out, *settings, *more, "--config-dir", tmp_path / "own")

    return run


@pytest.mark.long
def test_fifty_tasks_with_room_for_ten_images_are_planned_without_a_get_and_pulled_about_once(run, registry):
    assert "50 images have to be pulled" in run(50, 10, "dry_run=true").output
    assert registry.manifest_gets == []
    result = run(50, 10, "rollouts=5")
    assert (result.status, result.rollouts["status"].to_list()) == (0, ["passed"] * 250)
    assert "50 of 50 are sound" in result.output
    assert 50 <= len(registry.manifest_gets) <= 60


def test_a_run_that_stops_is_balanced_over_repositories_and_agents(run, registry):
    twin = f"agents.b._target_={__name__}.Solver"
    result = run(16, 4, twin, "rollouts=2", "budget.usd=16", "concurrency=2")
    assert result.status == 3
    assert Counter(result.rollouts["agent", "meta_repository"].rows()) == {
        (agent, repository): 4 for agent in "ab" for repository in "ab"
    }
    assert len(registry.manifest_gets) <= 8


def test_the_jobs_of_a_sweep_share_each_pull(run, registry):
    result = run(8, 4, "-m", "agents.a.style=x,y", "rollouts=2", "concurrency=2")
    assert (result.status, result.rollouts.height, len(registry.manifest_gets)) == (0, 32, 8)


def test_a_replay_of_several_agents_takes_each_task_in_turn(run, registry, tmp_path):
    rows = [
        {"agent": agent, "task_id": f"t{at}", "solution": f"right {agent}"}
        for agent in "xyz"
        for at in range(8)
    ]
    result = run(8, 4, *replay(tmp_path / "patches.jsonl", *rows))
    assert (result.status, result.rollouts.height, len(registry.manifest_gets)) == (0, 24, 8)
