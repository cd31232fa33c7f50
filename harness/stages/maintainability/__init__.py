"""What a reviewer would hold against a solution's Python code, counting only what the solution introduces."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from agents import Meter
from analysis.errors import InputError
from harness.sandbox.protocol import Sandbox
from harness.stages.known_cases import parse
from harness.stages.maintainability import checkers, structure
from harness.stages.maintainability.checkers import Finding, Module
from harness.stages.maintainability.repository import Repository, read_repository
from harness.stages.protocol import Stage, Submission
from harness.tasks.function import FunctionTask
from harness.tasks.protocol import Change, Task

_VERSION = 1
_UNDEFINED = ("F821", "name-defined")


@dataclass(frozen=True)
class Maintainability(Stage):
    @property
    def name(self) -> str:
        return "maintainability"

    @property
    def columns(self) -> pl.Schema:
        counts = ("lint_findings", "type_errors", "complexity", "diff_lines", "duplicate_functions")
        others = {"diff_ratio": pl.Float64(), "new_imports": pl.List(pl.String)}
        return pl.Schema({**dict.fromkeys(counts, pl.Int64()), **others})

    @property
    def batch(self) -> int:
        return 64

    def inputs(self, task: Task) -> object:
        return (
            _VERSION,
            checkers.versions(),
            task.briefs[0].starter,
            task.reference,
            task.workspace_environment,
        )

    def check(self, *, budgeted: bool) -> None:
        if missing := [tool for tool, version in checkers.versions().items() if version is None]:
            raise InputError(f"quality=full needs {missing[0]}: install the harness with its extra [quality]")

    def assess(
        self, submissions: Sequence[Submission], sandbox: Sandbox, meter: Meter
    ) -> list[Mapping[str, object]]:
        changes = [_python_changes(submission) for submission in submissions]
        sources = {
            text for group in changes for change in group for text in (change.text, change.before or "")
        }
        type_errors = checkers.type_errors(sorted(sources))
        rows: list[Mapping[str, object]] = []
        repositories: dict[str, Repository] = {}
        for submission, python in zip(submissions, changes, strict=True):
            row: dict[str, object] = dict.fromkeys(self.columns) | _size(submission)
            if python:
                task = submission.task
                if task.id not in repositories:
                    repositories[task.id] = read_repository(task, sandbox)
                row |= _review(task, python, repositories[task.id], type_errors)
            rows.append(row)
        return rows


def _python_changes(submission: Submission) -> list[Change]:
    """A function task's starter counts as what was there before."""
    starter = submission.task.briefs[0].starter
    return [
        replace(change, before=change.before or starter)
        for change in submission.changes
        if change.path.endswith(".py") and checkers.is_inside(change.path)
    ]


def _review(
    task: Task,
    changes: Sequence[Change],
    repository: Repository,
    type_errors: Mapping[str, Sequence[Finding] | None],
) -> dict[str, object]:
    after = tuple(Module(change.path, change.text) for change in changes)
    before = tuple(Module(change.path, change.before) for change in changes if change.before)
    # A whole solution may use the starter's imports and helpers without repeating them.
    given = set(re.findall(r"\w+", task.bench.preamble)) if isinstance(task, FunctionTask) else set()
    settings = repository.ruff_settings
    row: dict[str, object] = {
        "lint_findings": _introduced(checkers.lint(after, settings), checkers.lint(before, settings), given)
    }
    if all(parse(change.text) for change in changes):
        now, then = ([type_errors[module.text] for module in side] for side in (after, before))
        row |= {
            "type_errors": _introduced(_joined(now), _joined(then), given),
            "complexity": _complexity(after, before, task.briefs[0].entry_point),
            "new_imports": structure.new_imports(changes, repository),
            "duplicate_functions": structure.duplicates(changes, repository),
        }
    return row


def _joined(groups: Sequence[Sequence[Finding] | None]) -> list[Finding] | None:
    return None if None in groups else [finding for group in groups for finding in group or ()]


def _introduced(
    after: Sequence[Finding] | None, before: Sequence[Finding] | None, given: set[str]
) -> int | None:
    """Findings are matched by rule and message, so that one which only moved is not new."""
    if after is None:
        return None
    kept = [found for found in after if not (found.rule in _UNDEFINED and found.subject in given)]
    return (Counter(kept) - Counter(before or ())).total()


def _complexity(after: Sequence[Module], before: Sequence[Module], entry_point: str | None) -> int | None:
    """The most that any one function gained."""
    now, then = checkers.complexities(after), checkers.complexities(before)
    if now is None:
        return None
    old = {key: value for key, value in (then or {}).items() if key[1] != entry_point}
    return max([0, *(value - old.get(key, 0) for key, value in now.items())])


def _size(submission: Submission) -> dict[str, object]:
    task, reference = submission.task, submission.task.reference
    if not submission.changes:
        return {}
    if isinstance(task, FunctionTask):
        lines = _new_lines(task.brief.starter, submission.solution.text)
        usual = _new_lines(task.brief.starter, reference.text) if reference else 0
    else:
        pairs = [(change.before or "", change.text) for change in submission.changes]
        lines = sum(_new_lines(old, new) + _new_lines(new, old) for old, new in pairs)
        usual = _patch_lines(reference.text) if reference else 0
    return {"diff_lines": lines, "diff_ratio": round(lines / usual, 3) if usual else None}


def _new_lines(old: str, new: str) -> int:
    """Blank lines do not count."""
    before, after = ([line for line in text.split("\n") if line.strip()] for text in (old, new))
    return len(after) - sum(
        block.size for block in difflib.SequenceMatcher(None, before, after).get_matching_blocks()
    )


def _patch_lines(patch: str) -> int:
    import unidiff

    try:
        lines = [line for file in unidiff.PatchSet(patch) for hunk in file for line in hunk]
    except unidiff.UnidiffParseError:
        return 0
    return sum(1 for line in lines if (line.is_added or line.is_removed) and line.value.strip())
