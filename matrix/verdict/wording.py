"""The reason and the advice that go with each verdict."""

from dataclasses import dataclass

from matrix import units
from matrix.samples import COUNTS, Counter, Samples
from matrix.verdict.causes import Pile, Plateau
from matrix.verdict.evidence import Evidence
from matrix.verdict.model import Growth

NAMES = {
    Counter.HEAP: "the heap",
    Counter.MAPPED: "mapped memory",
    Counter.SHARED: "shared and file mappings",
    Counter.RSS: "resident memory",
    Counter.CHILD_MEMORY: "the memory of child processes",
    Counter.JAVA_HEAP: "the Java heap",
    Counter.DEVICE_ALLOCATED: "memory in the device allocator",
    Counter.DRIVER: "device memory below the framework",
    Counter.DESCRIPTORS: "open descriptors",
    Counter.THREADS: "threads",
    Counter.CHILDREN: "child processes",
}
PLACES = {"host": "Memory", "device allocator": "Memory in the device allocator", "driver": "Device memory"}
TRIM_ADVICE = {
    "glibc": "Call malloc_trim(0) now and then, or set MALLOC_TRIM_THRESHOLD_ and MALLOC_MMAP_THRESHOLD_.",
    "jemalloc": "Shorten dirty_decay_ms in MALLOC_CONF, or purge the arenas.",
    "tcmalloc": "Raise TCMALLOC_RELEASE_RATE, or call ReleaseFreeMemory.",
}


@dataclass(frozen=True)
class Wording:
    samples: Samples

    def length(self, steps: int | None = None) -> str:
        steps = self.samples.traces[0].steps[-1] if steps is None else steps
        return units.duration(steps / 1000) if self.samples.outside else f"{steps:,} step{'s' * (steps != 1)}"

    def rate(self, per_step: float, counter: Counter = Counter.HEAP) -> str:
        amount = units.number if counter in COUNTS else units.size
        return f"{amount(per_step * 3_600_000)} per hour" if self.samples.outside else f"{amount(per_step)} per step"

    def growth(self, leaks: list[Growth]) -> str:
        parts = " and ".join(
            f"{NAMES[leak.counter]} grew by {self.rate(leak.per_step, leak.counter)}" for leak in leaks
        )
        return f"{_capital(parts)}, over {self.length()}"

    def leak(self, leaks: list[Growth], filled: Plateau | None, resident: float | None) -> str:
        how = (
            "seen from outside"
            if self.samples.outside
            else "after drains and collections, and again in a second process"
        )
        first = (
            f" Before that, {units.size(filled.size)} came in the first {self.length(filled.step)}." if filled else ""
        )
        untouched = f" Most of those mappings are never touched, so it costs {self.rate(resident)}." if resident else ""
        return f"{self.growth(leaks)}, {how}.{untouched}{first}{self._driver_scope()}"

    def leak_advice(self, leaks: list[Growth]) -> str:
        if self.samples.outside:
            return "From outside, a queue or a filling cache looks the same: write a probe to tell them apart."
        if any(leak.counter in COUNTS for leak in leaks):
            return "Close or join what a step opens; if the package opens it, change release or report it."
        return (
            "Change release, or report it: `leakmatrix bisect` finds the fix and `leakmatrix explain` the allocation."
        )

    def still_growing(self, counter: Counter, per_step: float) -> str:
        return (
            f"The run ended after {self.length()} with {NAMES[counter]} up by about {self.rate(per_step, counter)}, "
            "too little or too briefly to tell a leak from a cache."
        )

    def backlog(self, pile: Pile) -> tuple[str, str]:
        reason = f"Without a wait, {self.rate(pile.per_step)} queues up; a drain gave back {units.size(pile.size)}."
        return reason, f"Call {self.samples.sync_call} in the loop."

    def deferred(self, pile: Pile) -> tuple[str, str]:
        reason = f"{self.rate(pile.per_step)} waits for the garbage collector, which gave back {units.size(pile.size)}."
        if self.samples.runtime == "jvm":
            return reason, "Dispose of the objects, or make them inside a scope that does."
        return reason, "Break the reference cycles, or call gc.collect() now and then."

    def retained(self, idle: Plateau) -> tuple[str, str]:
        if idle.place == "device allocator":
            reason = f"The device allocator has reserved {units.size(idle.size)} more that nothing uses."
            return reason, "Call torch.cuda.empty_cache(), or tune PYTORCH_CUDA_ALLOC_CONF."
        trimmed = units.size(max(0, self.samples.traces[0].trimmed or 0))
        reason = f"The allocator holds {units.size(idle.size)} that nothing uses; a trim gave back {trimmed}."
        return reason, TRIM_ADVICE.get(self.samples.allocator, "Trim or tune the allocator.")

    def bounded(self, level: Plateau) -> tuple[str, str]:
        size = units.size(level.size)
        reason = f"{PLACES[level.place]} rose by {size} within {self.length(level.step)}, then levelled off."
        return reason, f"Budget {size} more than it has at the start."

    def floor(self, evidence: Evidence) -> str:
        samples, counters = self.samples, evidence.trace.counters
        text = f"No lasting growth above {self.rate(evidence.floor())}, over {self.length()}"
        if (
            samples.runtime == "python"
            and not samples.objects_in_heap
            and {Counter.HEAP, Counter.MAPPED} <= counters.keys()
        ):
            text += f" ({self.rate(evidence.floor(Counter.MAPPED))} for small Python objects)"
        if Counter.DRIVER in counters:
            text += f" ({self.rate(evidence.floor(Counter.DRIVER))} in the driver)"
        if Counter.CHILDREN not in counters:
            text += "; child processes were out of sight"
        return f"{text}.{self._driver_scope()}"

    def _driver_scope(self) -> str:
        scopes = {"process": "this process's", "device": "the whole device's"}
        return f" The driver's figure is {scopes[scope]}." if (scope := self.samples.driver_scope) else ""


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
