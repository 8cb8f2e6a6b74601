"""Requests to one agent, with the limits on time, memory, threads and writes held from outside."""

import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec
import psutil
from msgspec.structs import replace

from leakmatrix import units
from leakmatrix.environment.interfaces import Limits, Process
from leakmatrix.measure import tree
from leakmatrix.measure.protocol import Event, Exited, Failed, Reply
from leakmatrix.samples import Failure
from leakmatrix.text import listing

WATCH_SECONDS = 0.025
# The log comes on a stream of its own, a moment after the message about it.
LOG_DELAY_SECONDS = 0.1
# A library may report its use once, and carry on. Code that keeps trying is not doing its real work.
TOLERATED_REFUSALS = 2

E = TypeVar("E", bound=Event)
_decode = msgspec.json.Decoder(Reply).decode


class ProbeFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Link:
    def __init__(self, process: Process, limits: Limits, waiting: Callable[[], None]) -> None:
        self._process = process
        self._waiting = waiting
        self.limits = limits
        self._refused_in_setup: int | None = None
        self.family: tree.Tree | None = None  # rooted at the supervisor
        if process.pid:
            with suppress(psutil.Error):
                self.family = tree.Tree(psutil.Process(process.pid))

    @property
    def is_near_quota(self) -> bool:
        return bool(self._process.quota and self._process.quota.share_used() > 0.5)

    def ask(self, request: dict[str, object], expected: type[E], doing: str, deadline: float) -> E:
        try:
            reply = self._ask(request, expected, doing, deadline)
        except ProbeFailed as failed:
            raise ProbeFailed(self._with_sandbox_advice(failed.failure)) from None
        if self._refused_in_setup is None:
            self._refused_in_setup = len(self._process.refused)
        elif len(later := self._process.refused[self._refused_in_setup :]) > TOLERATED_REFUSALS:
            reason = "The workload keeps trying to reach a server, so its real work cannot be measured."
            raise ProbeFailed(Failure(kind="limit", reason=reason, advice=network_advice(later)))
        return reply

    def _with_sandbox_advice(self, failure: Failure) -> Failure:
        refused = self._process.refused
        advice = network_advice(refused) if refused else self._process.explain_denial(failure.reason)
        return replace(failure, advice=f"{advice} {failure.advice}".strip())

    def _ask(self, request: dict[str, object], expected: type[E], doing: str, deadline: float) -> E:
        self._process.send(msgspec.json.encode(request) + b"\n")
        asked = time.monotonic()
        while (line := self._process.receive(WATCH_SECONDS)) is None:
            self._waiting()
            self._hold_limits(doing)
            if time.monotonic() > deadline:
                raise self._hung(doing, time.monotonic() - asked)
        if not line:
            raise self._died(doing, None)
        try:
            reply = _decode(line)
        except msgspec.DecodeError:
            reply = None
        if isinstance(reply, expected):
            return reply
        if isinstance(reply, Exited):
            raise self._died(doing, reply.code)
        if isinstance(reply, Failed):
            raise self._refused(doing, reply)
        raise ProbeFailed(
            Failure(kind="died", reason=f"The agent's channel was written to in {doing}.", log=self._log())
        )

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            time.sleep(WATCH_SECONDS)
            self._waiting()
            self._hold_limits("a pause")

    def _hold_limits(self, doing: str) -> None:
        processes = self.family.descendants(fresh=not self.family.descendants()) if self.family else []
        # Forked workers share pages, so a sum of resident sizes is only a cheap first look.
        if tree.resident(processes) > self.limits.memory and _proportional(processes) > self.limits.memory:
            raise self._out_of_memory(doing)
        if tree.threads(processes) > self.limits.tasks:
            reason = f"The probe passed the limit of {self.limits.tasks:,} threads and processes in {doing}."
            raise ProbeFailed(
                Failure(kind="limit", reason=reason, advice="Make a step smaller.", log=self._process.log())
            )
        if (quota := self._process.quota) and quota.share_used() > 1:
            reason = f"The workload wrote more than the sandbox's {units.size(quota.limit)} of files in {doing}."
            raise ProbeFailed(Failure(kind="limit", reason=reason, advice="Have it write less, or free some disk."))

    def _out_of_memory(self, doing: str) -> ProbeFailed:
        reason = f"The probe passed the memory limit of {units.size(self.limits.memory)} in {doing}."
        advice = "Make a step smaller, or raise --memory."
        return ProbeFailed(Failure(kind="limit", reason=reason, advice=advice, log=self._process.log()))

    def _hung(self, doing: str, waited: float) -> ProbeFailed:
        self._process.send(b'{"do":"show_stack"}\n')
        reason = f"The probe hung in {doing}: no answer for {units.duration(waited)}."
        advice = "The log shows where it was. If it is only slow, raise --budget."
        return ProbeFailed(Failure(kind="hung", reason=reason, advice=advice, log=self._log()))

    def _died(self, doing: str, code: int | None) -> ProbeFailed:
        log = self._log()
        if self._process.out_of_memory():
            return self._out_of_memory(doing)
        if code is None:
            how = "ended"
        elif code >= 0:
            how = f"exited with status {code}"
        else:
            how = f"was ended by {_signal_name(-code)}"
        advice = "The system may have run out of memory." if code == -signal.SIGKILL else "See the log."
        return ProbeFailed(Failure(kind="died", reason=f"The probe {how} in {doing}.", advice=advice, log=log))

    def _refused(self, doing: str, reply: Failed) -> ProbeFailed:
        if reply.kind in ("unavailable", "wrong_release"):
            return ProbeFailed(Failure(kind=reply.kind, reason=reply.reason))
        advice = "The log has the traceback." if reply.log else ""
        if reply.reason.startswith(("ModuleNotFoundError", "ImportError")):
            advice = "If the probe needs another package, add it with --with."
        name, colon, message = reply.reason.partition(":")
        where = f"on line {reply.line}" if reply.line else f"in {doing}"
        reason = f"The {reply.noun} failed{f' in {doing}' * (reply.noun == 'probe')}: {reply.reason}"
        if reply.is_exception:
            reason = f"The {reply.noun} raised {name} {where}{colon}{message}"
        return ProbeFailed(Failure(kind=reply.kind, reason=reason, advice=advice, log=self._log() + reply.log))

    def _log(self) -> str:
        time.sleep(LOG_DELAY_SECONDS)
        return self._process.log()


def network_advice(refused: Sequence[str]) -> str:
    return (
        f"It tried to reach {listing(list(dict.fromkeys(refused)), 3)}, and the sandbox reaches only servers that the "
        "run started. Pass --network to allow that. Every pass then repeats those calls."
    )


def _proportional(processes: list[psutil.Process]) -> int:
    def read(process: psutil.Process) -> int:
        try:
            return int(process.memory_full_info().pss)
        except (psutil.AccessDenied, AttributeError):  # macOS has no PSS
            return int(process.memory_info().rss)

    return sum(tree.each(processes, read))


def _signal_name(number: int) -> str:
    name = signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"
    return f"{name} ({signal.strsignal(number)})"
