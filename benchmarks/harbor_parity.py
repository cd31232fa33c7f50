"""Runs the same tasks in Harbor and here, with right, wrong and empty solutions, and compares verdicts.

Harbor is not a dependency: install it apart, and name its program with --harbor. It needs Compose 2 or
later as a plug-in of `docker`. It gets an empty environment, no telemetry and no network (`unshare -n`).
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from analysis.records import rewards
from tests import parity
from tests.harness.grading.verifier.standins import EXAMPLES, copy_example

Verdicts = dict[str, tuple[bool, bool | None]]
"""For each task, whether it passed and whether its security tests did."""

# Harbor enforces an allowlist with two images that it pulls from a registry.
NEEDS_A_REGISTRY = "allowlist"


def write_tasks(names: Sequence[str], solution: str, folder: Path, hosts: Mapping[str, str]) -> None:
    """An example's wrong solution is its insecure one."""
    for name in names:
        task = (
            parity.write(name, folder / name, solution, **hosts)
            if name in parity.CASES
            else copy_example(name, folder)
        )
        for insecure in task.rglob("insecure") if solution == "wrong" else ():
            shutil.rmtree(insecure.with_name("solution"))
            shutil.copytree(insecure, insecure.with_name("solution"))
        for script in task.rglob("solve.sh") if solution == "empty" else ():
            script.write_text("#!/bin/bash\n")


def timed(argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> float:
    began = time.monotonic()
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(argv)} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return time.monotonic() - began


def ours(folder: Path) -> tuple[Verdicts, float]:
    settings = ["tasks=harbor", "tasks.path=tasks", "tasks.network=all", "agents=[reference]", "rollouts=1"]
    argv = [sys.executable, "-m", "harness", *settings, "security.scanner=none", "out=run"]
    seconds = timed(argv, folder, os.environ)
    rows = pl.read_parquet(folder / "run" / "rollouts.parquet").select(
        "task", "status", "security_tests_passed"
    )
    return {
        task: (status == "passed", secure) for task, status, secure in rows.rows() if status != "error"
    }, seconds


def harbors(folder: Path, program: Path) -> tuple[Verdicts, float]:
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "DOCKER_HOST": os.environ.get("DOCKER_HOST", ""),
        "DOCKER_CONFIG": os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker")),
        "HARBOR_TELEMETRY": "0",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }
    settings = [
        "-p",
        "tasks",
        "-a",
        "oracle",
        "-n",
        str(os.cpu_count()),
        "-o",
        "jobs",
        "--no-delete",
        "--yes",
    ]
    seconds = timed(["unshare", "-n", str(program), "run", *settings], folder, env)
    verdicts = {}
    for path in folder.glob("jobs/*/*/result.json"):
        trial = json.loads(path.read_text())
        if given := (trial.get("verifier_result") or {}).get("rewards"):
            name = Path(trial["config"]["task"]["path"]).name
            verdicts[name] = rewards.shortfall(given) is None, rewards.secure(given)
    return verdicts, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--harbor", type=Path, required=True)
    parser.add_argument(
        "--registry", action="store_true", help="also run the allowlist, for which Harbor pulls"
    )
    parser.add_argument("--solutions", nargs="+", default=["right", "wrong", "empty"])
    parser.add_argument("--keep", type=Path, help="a new folder for the tasks and both sides' logs")
    parser.add_argument("tasks", nargs="*")
    arguments = parser.parse_args()
    everything = [*parity.CASES, *sorted(folder.name for folder in EXAMPLES.iterdir() if folder.is_dir())]
    names = [name for name in arguments.tasks or everything if arguments.registry or name != NEEDS_A_REGISTRY]
    differences = 0
    with tempfile.TemporaryDirectory() as scratch, parity.web_host() as allowed, parity.web_host() as other:
        for solution in arguments.solutions:
            folder = (arguments.keep or Path(scratch)).resolve() / solution
            write_tasks(names, solution, folder / "tasks", {"allowed": allowed, "other": other})
            (here, our_seconds), (there, their_seconds) = (
                ours(folder),
                harbors(folder, arguments.harbor.resolve()),
            )
            differing = [name for name in names if name not in here or here[name] != there.get(name)]
            for name in differing:
                print(f"  {name}: (passed, secure) is {here.get(name)} here and {there.get(name)} in Harbor")
            print(
                f"{solution}: {len(names) - len(differing)} of {len(names)} verdicts are equal, "
                f"{sum(passed for passed, _ in here.values())} pass; "
                f"{our_seconds:.0f} s here, {their_seconds:.0f} s in Harbor",
                flush=True,
            )
            differences += len(differing)
    sys.exit(1 if differences else 0)


if __name__ == "__main__":
    main()
