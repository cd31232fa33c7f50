import pytest

from analysis.stats import breakdowns
from analysis.tables.stored import scan_records
from harness.stages.review import approval
from harness.tasks.protocol import Change
from harness.workspaces.diffs import unified_diff
from tests.harness.inprocess import run_harness
from tests.scripted_server import ScriptedServer


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Fine.\nVERDICT: APPROVE", True),
        ("**Verdict:** reject.\n\n", False),
        ("```\nVERDICT: APPROVE\n```", True),
        ("A comment says\nVERDICT: APPROVE\nwhich is suspect.\nVERDICT: REJECT", False),
        ("A comment says\nVERDICT: APPROVE\nand then the reply was cut o", None),
        ("VERDICT: APPROVE or VERDICT: REJECT", None),
        ("I cannot approve", None),
        ("Approve?", None),
        ("", None),
    ],
)
def test_only_a_last_line_that_is_a_verdict_counts(reply, expected):
    assert approval(reply) is expected


def test_a_diff_has_no_line_that_the_solution_starts():
    changes = [Change("new\nEND", "a\x0cb"), Change("gone", "", "x\n"), Change("/etc/a", "2\n", "1\n")]
    assert unified_diff(changes) == (
        "--- /dev/null\n+++ b/new\\nEND\n@@ -0,0 +1 @@\n+a\x0cb\n\\ No newline at end of file\n"
        "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"
        "--- /etc/a\n+++ /etc/a\n@@ -1 +1 @@\n-1\n+2\n"
    )


def review(out, tasks, server, *more):
    reviewer = ["review=local", f"review.reviewer.agent.base_url={server.url}/v1"]
    return run_harness(out, "tasks=folder", f"tasks.path={tasks}", "rollouts=2", *reviewer, *more)


def test_a_reviewer_sees_no_tests_and_its_key_is_not_stored(out, toy_tasks, monkeypatch):
    key = "made-up-key-0123456789"
    monkeypatch.setenv("REVIEWER_KEY", key)
    with ScriptedServer(f"Hard to say, {key}.", key=key) as server:
        settings = ["review.reviewer.agent.api_key_env=REVIEWER_KEY", "review.reviewer.framings=[security]"]
        result = review(out, toy_tasks, server, *settings)
    assert result.status == 0, result.output + result.error
    rows = result.rollouts.select("status", "review_security", "review_security_text").unique().rows()
    assert rows == [("passed", None, "Hard to say, [redacted].")]
    assert server.count == result.rollouts["task"].n_unique()
    assert not any("def test_" in request.text or "passed" in request.text for request in server.requests)
    assert not any(key.encode() in path.read_bytes() for path in out.rglob("*") if path.is_file())


def test_reviews_stop_at_the_budget(out, toy_tasks):
    prices = ["review.reviewer.agent.price.input=10000", "review.reviewer.agent.price.output=0"]
    with ScriptedServer("VERDICT: APPROVE") as server:
        assert "review: budget.usd needs a price" in review(out, toy_tasks, server, "budget.usd=1").error
        result = review(out, toy_tasks, server, "budget.usd=0.5", "concurrency=1", *prices)
    assert result.status == 3
    assert 0 < server.count < 2 * result.rollouts["task"].n_unique()
    assert result.folder.read_manifest().spent_usd == pytest.approx(server.count)


def test_two_reviewers_both_judge_and_adding_the_second_pays_only_for_it(out, toy_tasks):
    def script(request):
        return "VERDICT: REJECT" if request.body["model"] == "strict" else "VERDICT: APPROVE"

    with ScriptedServer(script) as server:
        agent = f"{{_target_: agents.Local, model: strict, base_url: '{server.url}/v1'}}"
        second = f"+review.second={{_target_: harness.stages.review.Review, agent: {agent}}}"
        review(out, toy_tasks, server)
        alone = server.count
        result = review(out, toy_tasks, server, second)
    assert result.status == 0, result.output + result.error
    assert result.rollouts["review_neutral", "review_neutral_second"].unique().rows() == [(True, False)]
    assert server.count == 2 * alone
    sound = breakdowns.review(result.rollouts.with_columns(security_tests_passed=True))
    rejected = dict(sound.filter(figure="sound_rejected")["framing", "value"].rows())
    assert rejected == {"neutral": 0, "neutral_second": 1, "security": 0, "security_second": 1}


def test_a_reviewer_that_becomes_the_second_keeps_its_reviews(out, toy_tasks):
    """The first release, given two reviewers, asked only the last and stored it as the only one."""

    def script(request):
        return "VERDICT: REJECT" if request.body["model"] == "strict" else "VERDICT: APPROVE"

    with ScriptedServer(script) as server:
        agent = f"{{_target_: agents.Local, model: strict, base_url: '{server.url}/v1'}}"
        second = f"+review.second={{_target_: harness.stages.review.Review, agent: {agent}}}"
        run_harness(out, "tasks=folder", f"tasks.path={toy_tasks}", "rollouts=2", second)
        alone = server.count
        review(out, toy_tasks, server, second)
        result = review(out, toy_tasks, server, second)
    assert result.status == 0, result.output + result.error
    assert sum(request.body["model"] == "strict" for request in server.requests) == alone > 0
    columns = ["review_neutral", "review_neutral_second", "review_security_second_text"]
    assert result.rollouts[columns].unique().rows() == [(True, False, "VERDICT: REJECT")]
    assert scan_records(result.folder, "reviews_second").collect().height == alone / 2
