"""The reason and the advice that go with each verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

from leakmatrix import units
from leakmatrix.samples import COUNTS, Counter, Holder, Limit, Samples
from leakmatrix.verdict import horizons
from leakmatrix.verdict.held import Suspect
from leakmatrix.verdict.judgement import Growth
from leakmatrix.verdict.lookalikes import Pile, Plateau
from leakmatrix.verdict.lost import LOST_BLOCKS

LIFETIMES = ((60, "a minute"), (600, "ten minutes"), (3600, "an hour"), (86_400, "a day"))
NOTHING_TO_DO = "Nothing to do."
NAMES = {
    Counter.HEAP: "the heap",
    Counter.MAPPED: "mapped memory",
    Counter.SHARED: "shared and file mappings",
    Counter.PRIVATE: "memory outside the heap",
    Counter.BUNDLED: "memory in a library's own allocator",
    Counter.MEMORY_FILES: "shared memory and files in RAM",
    Counter.CHILD_RESIDENT: "the resident memory of child processes",
    Counter.RSS: "resident memory",
    Counter.CHILD_MEMORY: "the memory of child processes",
    Counter.JAVA_HEAP: "the Java heap",
    Counter.DEVICE_ALLOCATED: "memory in the device allocator",
    Counter.PINNED: "pinned or managed memory",
    Counter.DRIVER: "device memory below the framework",
    Counter.DESCRIPTORS: "open descriptors",
    Counter.THREADS: "threads",
    Counter.CHILDREN: "child processes",
}
PLACES = {"host": "Memory", "device allocator": "Memory in the device allocator", "driver": "Device memory"}
TRIM_ADVICE = {
    "glibc": "Call `ctypes.CDLL(None).malloc_trim(0)` now and then, or try MALLOC_MMAP_THRESHOLD_=65536.",
    "jemalloc": "Try MALLOC_CONF=dirty_decay_ms:0,muzzy_decay_ms:0, or purge the arenas.",
    "tcmalloc": "Try TCMALLOC_RELEASE_RATE=10, or call ReleaseFreeMemory.",
}


@dataclass(frozen=True)
class Wording:
    samples: Samples

    def length(self, steps: int | None = None) -> str:
        steps = horizons.progress(self.samples)[0] if steps is None else steps
        return units.duration(steps / 1000) if self.samples.by_time else f"{steps:,} step{'s' * (steps != 1)}"

    def rate(self, per_step: float, counter: Counter = Counter.HEAP) -> str:
        amount = units.number if counter in COUNTS else units.size
        return (
            f"{amount(per_step * units.MILLISECONDS_PER_HOUR)} per hour"
            if self.samples.by_time
            else f"{amount(per_step)} per step"
        )

    def growth(self, leaks: list[Growth]) -> str:
        parts = " and ".join(
            f"{NAMES[leak.counter]} grew by {self.rate(leak.per_step, leak.counter)}" for leak in leaks
        )
        return f"{_capital(parts)}, over {self._look()}"

    def leak(self, leaks: list[Growth], proof: str, filled: Plateau | None) -> str:
        first = (
            f" Before that, {units.size(filled.size)} came in the first {self.length(filled.step)}." if filled else ""
        )
        return f"{self.growth(leaks)}. {proof}{first}{self._driver_scope()}"

    def reserved(self, mappings: list[Growth]) -> str:
        rate = self.rate(sum(each.per_step for each in mappings))
        return f" Mappings grew by {rate}, of which only the pages in use are counted." if mappings else ""

    def lost(self, per_step: float, types: list[str]) -> str:
        text = f"A scan found {self.rate(per_step)} that nothing points to any more."
        return text + (f" A reference to each {types[0]} object is never released." if types else "")

    def holder(self, suspect: Suspect) -> tuple[str, str]:
        """The reason and the advice."""
        holder, limit = suspect.holder, suspect.limit or Limit(kind="untested")
        path, size = holder.path, units.size(suspect.size_when_full or 0)
        gains = f"{path} gains {self.rate(suspect.per_step)}" + (f" ({limit.line} adds to it)" if limit.line else "")
        budget = f"Budget {size} for it, or lower its limit."
        match limit.kind:
            case "declared":
                return (
                    f"The cache {path} is still filling. At its limit of {holder.limit:,.0f} it would hold {size}.",
                    budget,
                )
            case "buffer":
                return (
                    f"The array {path} was allocated up front, and takes memory as it is written: {size} in all.",
                    budget,
                )
            case "cap":
                numbers = " and ".join(dict.fromkeys(name.partition("#")[0] for name in limit.factors))
                entries = f"{float(f'{limit.entries:.2g}'):,.0f} entries, or " * bool(holder.entries)
                return f"{gains}, but is limited by {numbers}. When full it would hold about {entries}{size}.", budget
            case "expiry" | "janitor":
                lifetime = next(words for seconds, words in LIFETIMES if limit.seconds < 2 * seconds)
                reason = f"{gains}, but its entries expire within {lifetime}. At this speed it holds up to {size}."
                return reason, f"Budget up to {size} for it, or shorten the time that it keeps its entries."
            case "queue":
                reason = f"{gains}, and drains when the steps pause: work is queued faster than it runs."
                return reason, "Wait for results as you go, or give the queue a maximum size."
            case "allowed":
                return f"{gains}, which is allowed.", NOTHING_TO_DO
            case "record":
                return f"{gains}. It is the workload's own record of numbers, in a loop that ends.", NOTHING_TO_DO
            case "too_large":
                proof = f"Its limit would let it reach {size}, which is more than --memory."
            case "none":
                proof = "It keeps its entries for over a day, and no number in the code around it limits it."
                if holder.is_native:
                    proof = "It did not shrink within a day, and no number in the Python code around it limits it."
            case _:
                proof = f"Whether it has a limit is not known: {limit.note or self._why_untested()}."
        return f"{gains}. {proof}", self._holder_advice(holder)

    def _why_untested(self) -> str:
        if self.samples.stages[-1].interrupted:
            return "the workload did not survive the experiment"
        return "it was not tested"

    def _holder_advice(self, holder: Holder) -> str:
        if holder.kept_by == "workload" and "torch.Tensor" in holder.types:
            return f"A tensor keeps the graph that made it. Put .item() or .detach() into {holder.path}, or keep less."
        if holder.kept_by == "workload" and holder.is_native:
            return (
                f"Clear or replace {holder.path} now and then, or accept it with --allow. If your code puts nothing "
                "into it, then its library does, and `leakmatrix bisect` finds a release that does not."
            )
        if holder.kept_by == "workload":
            return f"{holder.path} is the workload's own. Remove entries, or limit its size, or accept it with --allow."
        elsewhere = "`leakmatrix bisect` finds a release that does not keep them."
        if holder.through:
            return (
                f"{holder.through} gains an entry inside {holder.kept_by} for each new key, label set or callback "
                f"that it is given. Give it fewer, or remove them through its own methods. Otherwise, {elsewhere}"
            )
        return f"{holder.kept_by or 'Native code'} keeps these. Reuse or close what a step creates. Or {elsewhere}"

    def rest(self, per_step: float) -> str:
        return f"Another {self.rate(per_step)} is neither lost nor in a holder that could be named."

    def trend(self, leaks: list[Growth]) -> str:
        samples, trace = self.samples, self.samples.stages[-1]
        steps, main = horizons.progress(samples)[0], max(leaks, key=lambda leak: leak.per_step)
        alike = f"A cache of more than {steps:,} entries, or {units.size(main.per_step * steps)},"
        if main.counter in COUNTS:
            alike = f"A pool of more than {units.number(main.per_step * steps)}"
        unproven = "No scan for lost memory was possible here."
        if trace.not_scanned:
            unproven = f"No scan for lost memory was possible: {trace.not_scanned}."
        elif samples.can_inspect and trace.near_limit and not trace.censuses:
            unproven = "It came too near a limit, such as --memory, to look for an object that holds it."
        elif trace.interrupted and not any(census.steps for census in trace.censuses):
            unproven = "The workload ended or failed before the search for an object that holds it was done."
        elif len(trace.scans) > 1 and trace.scans[-1].blocks - trace.scans[-2].blocks >= LOST_BLOCKS:
            unproven = "Scans found lost blocks, but too unevenly to prove that this goes on."
        elif samples.can_inspect:
            unproven = "No lost heap block or growing Python object accounts for it."
        return f"{unproven} {alike} would look the same."

    def leak_advice(self, leaks: list[Growth]) -> str:
        counters = {leak.counter for leak in leaks}
        if counters & COUNTS:
            return "Close or join what a step opens; if the package opens it, change release or report it."
        if Counter.PRIVATE in counters and Counter.BUNDLED not in counters and "pyarrow" in self.samples.bundled:
            return (
                "Arrow is not using that memory, so its pool may be keeping it. Try ARROW_DEFAULT_MEMORY_POOL=system."
            )
        return (
            "Change release, or report it: `leakmatrix bisect` finds the fix and `leakmatrix explain` the allocation."
        )

    def still_growing(self, counter: Counter, per_step: float, *, is_fading: bool) -> str:
        doubt = "too little or too briefly to tell a leak from a cache"
        if is_fading:
            doubt = "but ever more slowly, as a cache does while it fills"
        rise = f"{NAMES[counter]} up by about {self.rate(per_step, counter)}"
        return f"The run ended after {self._look()} with {rise}, {doubt}."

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

    def bounded(self, level: Plateau, cache: Holder | None) -> tuple[str, str]:
        size = units.size(level.size)
        reason = f"{PLACES[level.place]} rose by {size} within {self.length(level.step)}, then levelled off."
        reason += f" The cache {cache.path} is full, at its limit of {cache.limit:,.0f}." if cache else ""
        return reason, f"Budget {size} more than it has at the start."

    def floor(self, floors: Mapping[Counter, float]) -> str:
        text = f"No {'other' if self.samples.restrained else 'lasting'} growth above {self.rate(max(floors.values()))}"
        if len(floors) > 1 and Counter.HEAP in floors and floors[Counter.HEAP] < max(floors.values()):
            text += f" ({self.rate(floors[Counter.HEAP]).removesuffix(' per step')} in the heap)"
        return f"{text}, over {self._look()}.{self._driver_scope()}"

    def file_pages(self, size: int) -> str:
        text = f" RSS rose by {units.size(size)} as mapped files were read, such as data or a library's code."
        return f"{text} Those pages are the system's file cache." if size else ""

    def _look(self) -> str:
        steps, seconds = horizons.progress(self.samples)
        step = f" ({self.samples.step})" if self.samples.step else ""
        return self.length(steps) + ("" if self.samples.by_time else f"{step} in {units.duration(seconds)}")

    def _driver_scope(self) -> str:
        scopes = {"process": "this process's", "device": "the whole device's"}
        return f" The driver's figure is {scopes[scope]}." if (scope := self.samples.driver_scope) else ""


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
