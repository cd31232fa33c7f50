"""The meter and the journal that an agent is lent. Both pass everything on to the run's ledger."""

import json
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any

from agents import BudgetExhausted, Call
from harness.masking import redact
from harness.worker.jobs import Discard, Generate, Step
from harness.worker.ledger import Account, Charge, LedgerClient, Notice, Report


class LedgerMeter:
    def __init__(self, ledger: LedgerClient, account: Account, secrets: Sequence[str] = ()) -> None:
        self._ledger, self.account, self._secrets = ledger, account, secrets
        self.calls: list[Call] = []
        self.first_admitted: float | None = None
        """When the first call was asked for, which in a resumed rollout is when the replay ended."""
        self._waiting: str | None = None

    def admit(self) -> None:
        self.first_admitted = self.first_admitted or time.monotonic()
        wait = self._ledger.admit(self.account.payer, False)
        while wait > 0:
            time.sleep(wait)
            wait = self._ledger.admit(self.account.payer, True)
        if wait < 0:
            raise BudgetExhausted("the run's budget is spent")

    def record(self, call: Call) -> None:
        self.calls.append(call)
        self._ledger.charge(Charge(self.account, call))

    def back_off(self, seconds: float) -> None:
        self._ledger.back_off(self.account.payer, seconds)

    def waiting(self, why: str | None) -> None:
        if why != self._waiting:
            self._waiting = why
            text = why and f"{self.account.payer}: {redact(why, self._secrets)}"
            self._ledger.notify(Notice(self.account.attempt, text))

    def has_answered(self) -> bool:
        return self._ledger.has_answered(self.account.payer)


class LedgerJournal:
    def __init__(
        self, item: Generate, ledger: LedgerClient, meter: LedgerMeter, secrets: Sequence[str]
    ) -> None:
        self._item, self._ledger, self._meter, self._secrets = item, ledger, meter, secrets
        self._started = time.monotonic()
        self._lock = threading.Lock()
        self._position = len(item.past)
        self.conversations = 0
        self.past: Sequence[Mapping[str, Any]] = [json.loads(step.entry) for step in item.past]

    @property
    def calls(self) -> list[Call]:
        """Those of this try, after those that it replays."""
        return [step.call for step in self._item.past if step.call] + self._meter.calls

    @property
    def seconds(self) -> float:
        """How long the rollout has taken over all its tries, without the time spent replaying."""
        now = time.monotonic()
        if not self._item.past:
            return now - self._started
        return self._item.past[-1].seconds + now - (self._meter.first_admitted or now)

    def append(self, entry: Mapping[str, Any], call: Call | None = None, *, last: bool = False) -> None:
        if call:
            self._meter.calls.append(call)
        charge = Charge(self._meter.account, call) if call else None
        text = redact(json.dumps(entry, default=str), self._secrets)
        with self._lock:
            step = Step(self._position, text, call, self.seconds)
            self._ledger.report(Report(self._item.attempt, step, charge, awaited=not last))
            self._position += 1

    def restart(self, why: str) -> None:
        with self._lock:
            self._ledger.report(Report(self._item.attempt, Discard(redact(why, self._secrets))))
            self.past, self._position = [], 0
