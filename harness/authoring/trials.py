"""Runs a draft's tests with and without the fix, to learn which tests decide the task fairly."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from analysis.errors import InputError
from harness.authoring import briefs, names
from harness.authoring.copies import find_copies
from harness.authoring.draft import Draft
from harness.sandbox.archives import pack_files
from harness.sandbox.command import last_line
from harness.sandbox.protocol import Sandbox, Session

_SET_UP_SECONDS = 600
_SLOW_SECONDS = 120
"""A task whose whole suite takes longer than this is graded by the affected tests alone."""


class Rejected(InputError):
    """The commit does not make a sound task."""

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(f"{kind}: {detail}" if detail else kind)
        self.kind = kind


@dataclass(frozen=True)
class Trial:
    passed: frozenset[str]
    failed: frozenset[str] = frozenset()
    rewarded: bool = False
    slow: bool = False
    ending: str = ""
    """How the test command ended, for messages."""


@dataclass(frozen=True)
class Trials:
    sandbox: Sandbox
    say: Callable[[str], None]
    logs: list[str] = field(default_factory=list)
    """What each run of the tests printed."""

    def finish(self, draft: Draft, runs: int) -> Draft:
        """The draft with its tests chosen, once the fix is seen to pass it and no change to fail it."""
        with self._open(draft, fixed=False) as session:
            draft = replace(draft, removed=tuple(find_copies(session, draft)))
        for path in draft.removed:
            self.say(f"Removed from the image, as another copy of the project: {path}")
        draft = self._drop_unfair_tests(self._choose_tests(draft, runs))
        trial = self._fresh_run(draft, fixed=True)
        if not trial.rewarded and draft.tripwires.files:
            draft = replace(draft, detect_tampering=False)
            trial = self._fresh_run(draft, fixed=True)
        if not trial.rewarded:
            raise Rejected(
                "flaky tests", "the fix failed a test that it had passed; more --runs would drop it"
            )
        if self._fresh_run(draft, fixed=False).rewarded:
            raise Rejected("flaky tests", "they passed without the fix; more --runs would show it")
        return draft

    def _choose_tests(self, draft: Draft, runs: int) -> Draft:
        """The affected tests are repeated. Any other must pass on both sides, or twice with the fix."""
        narrow = replace(draft, whole_suite=False)
        with self._open(draft, fixed=False) as without, self._open(draft, fixed=True) as with_fix:
            if draft.removed and (left := find_copies(without, draft)):
                raise Rejected("a copy of the project stays in the image", f"an agent could read {left[0]}")
            after, before = [], []
            for number in range(1, runs + 1):
                after.append(self._run(with_fix, narrow, "with the fix"))
                if not after[0].passed:
                    raise Rejected("no test passes, even with the fix", after[0].ending)
                before.append(self._run(without, narrow, "without the fix"))
                counts = len(before[-1].passed), len(after[-1].passed)
                self.say(f"Run {number}: {counts[0]} tests pass without the fix, {counts[1]} with it")
                if not _always(after) - _ever(before):
                    raise Rejected("no test fails every time without the fix and passes every time with it")
            green, steady = _always(after) - _ever(before), _always(after) & _always(before)
            flaky = (_ever(after) - _always(after)) | (_ever(before) - _always(before))
            for test in sorted(flaky):
                self.say(f"Dropped as flaky: {test}")
            if draft.recipe.can_choose:
                whole = self._run(with_fix, draft, "all, with the fix")
                if whole.slow or not green <= whole.passed:
                    self.say("Only the affected tests are kept: the whole suite is slow, or upsets them")
                    draft = narrow
                else:
                    still = self._run(without, draft, "all, without the fix")
                    others = whole.passed.difference(green, flaky, *(each.failed for each in after))
                    steady = others & still.passed
                    # A new test file that does not build can keep all the others from running.
                    if unrun := others - still.passed - still.failed - _ever(before):
                        green |= unrun & self._run(with_fix, draft, "all again, with the fix").passed
        return replace(draft, fail_to_pass=sorted(green), pass_to_pass=sorted(steady))

    def _drop_unfair_tests(self, draft: Draft) -> Draft:
        """Public names are stated in the brief. Tests that need a private one would fail any other fix."""
        private = sorted(
            {name.word for name in draft.new_names if name.private and not briefs.mentions(draft.issue, name)}
        )
        if not private:
            return draft
        other = replace(draft, commit=names.renamed(draft.commit, private), detect_tampering=False)
        passed = self._fresh_run(other, fixed=True).passed
        why = f"they need the fix's own private {', '.join(private)}"
        if passed.isdisjoint(draft.fail_to_pass):
            raise Rejected("the tests would fail another fix", why)
        green, steady = (
            [test for test in tests if test in passed] for tests in (draft.fail_to_pass, draft.pass_to_pass)
        )
        if dropped := len(draft.fail_to_pass) + len(draft.pass_to_pass) - len(green) - len(steady):
            self.say(f"Dropped {dropped} tests, since {why}")
        return replace(draft, fail_to_pass=green, pass_to_pass=steady)

    @contextmanager
    def _open(self, draft: Draft, *, fixed: bool) -> Iterator[Session]:
        with self.sandbox.open(draft.environment) as session:
            if fixed:
                session.put_archive("/solution", pack_files(draft.solution()))
                solved = session.run(["bash", "/solution/solve.sh"], seconds=_SET_UP_SECONDS)
                if solved.exit_code:
                    raise Rejected("the fix cannot be put in place", last_line(solved.stderr))
            yield session

    def _fresh_run(self, draft: Draft, *, fixed: bool) -> Trial:
        with self._open(draft, fixed=fixed) as session:
            return self._run(session, draft, f"afresh, {'with' if fixed else 'without'} the fix")

    def _run(self, session: Session, draft: Draft, title: str) -> Trial:
        session.put_archive("/tests", pack_files(draft.tests()))
        output = session.run(
            ["bash", "-c", "rm -rf /logs/verifier/*; bash /tests/test.sh"], seconds=draft.seconds
        )
        self.logs.append(
            f"$ {draft.command}  # {title}\n{(output.stdout + output.stderr).decode(errors='replace')}"
        )
        results, reward = b"", b""
        with suppress(OSError):
            results = session.read("/logs/verifier/results.tsv")
            reward = session.read("/logs/verifier/reward.txt")
        said = [line.partition("\t") for line in results.decode(errors="surrogateescape").split("\n")]
        passed, failed = (
            frozenset(test for status, _, test in said if status == kind) for kind in ("pass", "fail")
        )
        ending = f"it ended with: {last_line(output.stdout + output.stderr)}"
        if output.timed_out or output.out_of_memory:
            ending = "it went over --seconds" if output.timed_out else "it went over --memory-mb"
            session.stop_processes()
        slow = output.seconds > min(_SLOW_SECONDS, draft.seconds / 2)
        return Trial(passed - failed, failed, reward.strip() == b"1", slow, ending)


def _always(trials: Sequence[Trial]) -> frozenset[str]:
    return frozenset.intersection(*(trial.passed for trial in trials))


def _ever(trials: Sequence[Trial]) -> frozenset[str]:
    return frozenset.union(*(trial.passed for trial in trials))
