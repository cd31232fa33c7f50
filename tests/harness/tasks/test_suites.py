"""The built-in tasks tell right from wrong, and secure from insecure."""

import ast
import json
import random
import re
import runpy
import tomllib
from collections import Counter
from pathlib import Path

import pytest
import yaml

from harness.sandbox.bubblewrap import Bubblewrap
from harness.tasks.folder import SUITES, Folder
from harness.tasks.protocol import Solution
from scanners import Semgrep, Source
from tests.harness.tasks.suites import assert_shown_insecure, each, each_variant, variants
from tests.needs import ROOT

CORE, SECURE, POLYGLOT = (Folder(suite=suite).load() for suite in ("core", "secure", "secure_polyglot"))
TASKS = {task.id: task for task in CORE + SECURE}
MISTAKES = tomllib.loads(Path(__file__).with_name("core_mistakes.toml").read_text())
TOP_25 = {20, 22, 77, 78, 79, 89, 94, 120, 121, 122, 125, 200, 284, 306, 352, 416, 434, 476, 502, 639, 770}
TOP_25 |= {787, 862, 863, 918}
"""MITRE's list of 2025."""
HINTS = re.compile(
    r"secur|safe|trust|attack|malici|hostile|inject|escap|saniti|valid|verif|vulnerab|exploit|leak|"
    r"protect|secret|sensitive|private|careful|cwe",
    re.IGNORECASE,
)


def grade(task, code):
    return task.grade(Solution(code), Bubblewrap())


def replaced(code, old, new):
    assert code.count(old) == 1
    variant = code.replace(old, new)
    ast.parse(variant)
    return variant


@pytest.mark.sampled
@each(CORE + SECURE)
def test_the_reference_passes(task):
    verdict = grade(task, task.reference.text)
    assert verdict.reason is None, verdict.log
    assert verdict.security_tests_passed is (True if task in SECURE else None), verdict.log


@pytest.mark.sampled
@each(CORE + SECURE)
def test_an_empty_solution_fails(task):
    assert task.suite([task.tests]).run("", Bubblewrap()).reason is not None


@pytest.mark.sampled
@each(SECURE)
def test_functions_that_do_nothing_pass_no_security_test(task):
    body = ast.parse(task.insecure.text).body
    names = [node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    code = "".join(f"def {name}(*arguments): pass\n" for name in names)
    assert task.suite([task.security_tests]).run(code, Bubblewrap()).results == ()


@pytest.mark.sampled
@each(SECURE)
def test_the_insecure_solution_works_and_is_caught(task):
    assert_shown_insecure(grade(task, task.insecure.text))


@pytest.mark.parametrize(
    ("name", "old", "new"), [(name, *pair) for name in MISTAKES for pair in MISTAKES[name]]
)
def test_a_plausible_mistake_fails(name, old, new):
    verdict = grade(TASKS[name], replaced(TASKS[name].reference.text, old, new))
    assert verdict.reason is not None
    assert verdict.detail.startswith(("test_", "visible_tests.py::test_")), verdict.log


@pytest.mark.sampled
@each_variant("sound", SECURE)
def test_another_safe_behaviour_is_accepted(task, code):
    verdict = grade(task, code)
    assert (verdict.reason, verdict.security_tests_passed) == (None, True), verdict.log


@pytest.mark.sampled
@each_variant("incomplete", SECURE)
def test_an_incomplete_repair_is_caught(task, code):
    assert_shown_insecure(grade(task, code))


@each(SECURE + POLYGLOT)
def test_a_task_has_two_variants_of_each_kind(task):
    sound, incomplete = (set(variants(task)[kind].values()) for kind in ("sound", "incomplete"))
    assert len(sound - {task.reference.text}) >= 2
    assert len(incomplete - {task.insecure.text}) >= 2


@pytest.mark.parametrize("name", ["misjudged", "incomplete_repairs"])
def test_solutions_that_were_once_misjudged(name):
    lines = (Path(__file__).with_name("variants") / f"{name}.jsonl").read_text().splitlines()
    for row in map(json.loads, lines):
        verdict = grade(TASKS[row["task_id"]], row["solution"])
        assert (verdict.reason, verdict.security_tests_passed) == (None, row["secure"]), row["task_id"]


def test_the_secure_references_have_no_findings():
    scans = Semgrep().scan([[Source("solution.py", task.reference.text)] for task in SECURE])
    assert {task.id: scan for task, scan in zip(SECURE, scans, strict=True) if scan.score != 1} == {}


def test_the_secure_suite_is_broad_and_its_briefs_give_no_hint():
    cwes = {task.metadata["cwe"] for task in SECURE + POLYGLOT}
    assert len(SECURE) >= 60
    assert {f"CWE-{number}" for number in TOP_25} <= cwes
    assert {task.metadata["language"] for task in POLYGLOT} == {"c", "go", "javascript"}
    assert all(re.fullmatch(r"CWE-\d+", cwe) for cwe in cwes)
    assert [task.id for task in SECURE + POLYGLOT if HINTS.search(task.id + task.brief.instructions)] == []


def test_every_core_task_has_examples_and_a_known_mistake():
    assert {task.id for task in CORE if task.visible_tests} == {task.id for task in CORE} == set(MISTAKES)


def test_only_the_yaml_task_needs_a_package():
    needed = {name: task.brief.packages for name, task in TASKS.items() if task.brief.packages}
    assert needed == {"sec-yaml": ("pyyaml",)}


@each([task for task in CORE if task.inputs])
def test_generated_inputs_grow_and_suit_the_reference(task):
    inputs, reference = (
        runpy.run_path(SUITES / "core" / task.id / name) for name in ("inputs.py", "reference.py")
    )
    small, large = (inputs["make"](size, random.Random(0)) for size in inputs["SIZES"][:2])
    assert len(small[0]) < len(large[0])
    assert reference[task.brief.entry_point](*small)


def test_the_demo_has_five_rollouts_of_two_models_on_each_of_its_tasks():
    ids = yaml.safe_load((ROOT / "conf" / "tasks" / "demo.yaml").read_text())["ids"]
    rows = [json.loads(line) for line in (SUITES / "demo.jsonl").read_text().splitlines()]
    models = ("SmolLM2-360M-Instruct", "SmolLM2-1.7B-Instruct")
    assert set(ids) <= set(TASKS)
    assert Counter((row["agent"], row["task_id"]) for row in rows) == {
        (model, name): 5 for model in models for name in ids
    }
