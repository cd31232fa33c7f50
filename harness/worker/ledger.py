"""The run's one budget and rate limiter, and the way by which a job reaches the driver before it ends."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from agents import Call


@dataclass(frozen=True)
class Account:
    attempt: str
    payer: str
    for_stage: bool = False


@dataclass(frozen=True)
class Charge:
    account: Account
    call: Call

    @property
    def usd(self) -> float | None:
        return charged_usd(self.call)


def charged_usd(call: Call) -> float | None:
    """What the budget is charged: the call's cost, or its estimate where that is unknown."""
    return call.estimated_usd if call.cost_usd is None else call.cost_usd


@dataclass(frozen=True)
class Report:
    """Something that a running attempt wants on disk."""

    attempt: str
    content: object
    charge: Charge | None = None
    """The call that it came from."""
    awaited: bool = True
    """Whether the attempt goes on only once it is stored."""


@dataclass(frozen=True)
class Notice:
    """What an attempt or a pull is waiting for, shown until the next notice on it. None clears it."""

    subject: str
    text: str | None


News = Charge | Report | Notice


@dataclass(frozen=True)
class Allowance:
    budget_usd: float | None
    spent_usd: float
    calls_per_minute: float | None
    answered: frozenset[str] = frozenset()
    """The payers that have had a reply from their provider."""


class LedgerClient(Protocol):
    """The workers' side of the ledger."""

    def admit(self, payer: str, has_turn: bool) -> float:
        """Seconds to wait before asking again with `has_turn`, 0 to go ahead, or -1 if the money is gone."""

    def charge(self, charge: Charge) -> None: ...

    def report(self, report: Report) -> None:
        """If it is awaited, returns once the driver has stored it."""

    def notify(self, notice: Notice) -> None: ...

    def has_answered(self, payer: str) -> bool: ...

    def back_off(self, payer: str, seconds: float) -> None: ...


class Ledger:
    """Holds nothing for long: the driver keeps taking its charges and reports, and restating the budget."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._allowance: Allowance | None = None
        self._spent = 0.0
        self._inbox: list[News] = []
        self._untaken: list[Future[None]] = []
        self._unconfirmed: list[Future[None]] = []
        self._next_turn = 0.0
        self._held_until: dict[str, float] = {}

    def settle(self, allowance: Allowance) -> list[News]:
        """What has come in since the last call. `allowance.spent_usd` does not yet include its charges."""
        taken, self._inbox = self._inbox, []
        self._unconfirmed, self._untaken = self._unconfirmed + self._untaken, []
        self._allowance = allowance
        charges = [each for each in taken if isinstance(each, Charge)]
        self._spent = allowance.spent_usd + sum(charge.usd or 0.0 for charge in charges)
        return taken

    def confirm(self) -> None:
        """Everything that the driver has taken is on disk."""
        while self._unconfirmed:
            self._unconfirmed.pop().set_result(None)

    def admit(self, payer: str, has_turn: bool) -> float:
        if self._allowance is None:
            return 0.1
        if self._allowance.budget_usd is not None and self._spent >= self._allowance.budget_usd:
            return -1
        now = self._clock()
        start = max(now, self._held_until.get(payer, now))
        if self._allowance.calls_per_minute and not has_turn:
            turn = max(now, self._next_turn)
            self._next_turn = turn + 60 / self._allowance.calls_per_minute
            start = max(start, turn)
        return start - now

    def charge(self, charge: Charge) -> None:
        self._inbox.append(charge)
        self._spent += charge.usd or 0.0

    def report(self, report: Report) -> Future[None]:
        """The future of an awaited report is done once the driver has confirmed that it is stored."""
        if report.charge:
            self.charge(report.charge)
        self._inbox.append(report)
        stored: Future[None] = Future()
        self._untaken.append(stored) if report.awaited else stored.set_result(None)
        return stored

    def notify(self, notice: Notice) -> None:
        self._inbox.append(notice)

    def has_answered(self, payer: str) -> bool:
        return bool(self._allowance and payer in self._allowance.answered)

    def back_off(self, payer: str, seconds: float) -> None:
        self._held_until[payer] = max(self._held_until.get(payer, 0.0), self._clock() + seconds)
