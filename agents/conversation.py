"""A conversation of one of our own agents with its model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from agents.apis.protocol import Json, Message, Reply, Sampling, Tool, ToolResult, given
from agents.calls import Caller, Exchange
from agents.faults import CallError
from agents.protocols import Stop
from agents.replay import Replay
from agents.retries import PROBE, PatientCall
from agents.trajectory import Trajectory


@dataclass
class Conversation:
    caller: Caller
    trajectory: Trajectory
    replay: Replay
    sampling: Sampling
    extra_body: Json
    system: str
    prompt: str
    tools: Sequence[Tool]
    seconds: float = field(default=0, init=False)
    """The agent's time so far: the model's writing, and the commands."""

    def __post_init__(self) -> None:
        self._history: list[Json] = [{"role": "user", "content": self.prompt}]
        self._results: Sequence[ToolResult] = ()
        self.trajectory.add_message(Message("system", self.system))
        self.trajectory.add_message(Message("user", self.prompt))

    def reply(self) -> Reply:
        """The next reply: a stored one while there are any, else a new one."""
        if self.replay.pending:
            entry = self.replay.pending.pop(0)
            self.seconds = entry["clock"]
            reply = self._add(self.replay.take(entry))
            self.trajectory.replayed(entry["steps"])
            return reply
        self.replay.before_new_call()
        files, clock = self.replay.fingerprint() if self._results else None, self.seconds
        reply = self._add(outcome := self._call())
        results = [*map(asdict, self._results)]
        self.replay.store(outcome, files, last=not self.tools, clock=clock, results=results)
        return reply

    def answer(self, results: Sequence[ToolResult]) -> None:
        """In a replay the model keeps the results that it saw the first time, timings and all."""
        if self.replay.pending:
            stored = [ToolResult(**result) for result in self.replay.pending[0]["results"]]
            if sum(result.failed for result in results) > sum(result.failed for result in stored):
                self.replay.restart("a command that had succeeded failed when it was run again")
            results = stored
        self._results = results
        self._history += self.caller.api.results(results)
        for result in results:
            self.trajectory.add_result(result)

    def _call(self) -> Exchange | CallError:
        # The probe has the same settings and tools, so it differs from the request only in the conversation.
        call = PatientCall(
            self.caller,
            self._request(self._history),
            probe=lambda: self.caller.send(self._request(PROBE)),
            has_history=bool(self.trajectory.calls),
        )
        try:
            return call.run()
        except CallError as error:
            return error

    def _request(self, history: Sequence[Json]) -> Json:
        return given(
            **self.caller.api.request(self.sampling, self.system, history, self.tools) | self.extra_body
        )

    def _add(self, outcome: Exchange | CallError) -> Reply:
        if isinstance(outcome, CallError):
            self.trajectory.add_message(Message("system", str(outcome)))
            return Reply("", outcome.cause.stop or Stop.CRASHED)
        self.seconds += outcome.seconds
        self._history += outcome.reply.items
        self.trajectory.add_reply(outcome.reply, outcome.call)
        return outcome.reply
