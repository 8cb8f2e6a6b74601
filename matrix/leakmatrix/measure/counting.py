"""Takes censuses of an agent's processes. The engine counts and compares the objects, and the agent names them."""

import base64
import zlib
from contextlib import suppress

import msgspec
import numpy as np

from leakmatrix.measure.pausing import Pauses
from leakmatrix.measure.process import MeasuredProcess
from leakmatrix.measure.protocol import CensusStart
from leakmatrix.samples import Holder
from leakmatrix.snapshot.census import NO_LENGTH, Census, census_of, gains
from leakmatrix.snapshot.counting import count_objects
from leakmatrix.snapshot.memory import Unreadable

MOST_GAINS, MOST_CACHES = 5000, 8
LARGE_BYTES = 1 << 20  # an array whose pages may still be filling
TELLING_SHARE = 0.02  # of all that was gained: the agent searches every object for one that gained this much
MOST_RELAYED_BYTES = 512 << 20  # passing on more memory takes a minute
# Counting a block takes up to this much memory, so many small ones would cost more than the process does.
BYTES_PER_BLOCK, FEW_BLOCKS = 200, 500_000


class CensusTaker:
    def __init__(self, process: MeasuredProcess, pauses: Pauses) -> None:
        self._process, self._pauses = process, pauses
        self._before: dict[int, Census] = {}
        self._listed: set[int] = set()  # the processes that the engine does not read

    def forget(self) -> None:
        self._before = {}

    def holders(self, pid: int) -> list[Holder]:
        """The first time, its largest caches that are full. The second time, what has grown since."""
        found = self._compare(pid)  # the counts are gone again by the time that the agent weighs a holder
        return msgspec.convert(self._process.inspect_one(pid, "name_holders", **found), list[Holder])

    def _compare(self, pid: int) -> dict[str, object]:
        start = msgspec.convert(self._process.inspect_one(pid, "start_census"), CensusStart)
        now = self._read(pid, start) or self._list(pid)
        if not (before := self._before.pop(pid, None)):
            self._before[pid] = now
        grown = gains(before, now, MOST_GAINS) if before else []
        caches, totals = now.rows_of([] if before else start.full_caches), now.totals()
        caches = caches[np.argsort(-totals[caches])[:MOST_CACHES]]
        may_be_array = (now.sizes >= LARGE_BYTES) & (now.lengths == NO_LENGTH)
        arrays = np.append(now.rows_of(start.arrays), np.flatnonzero(may_be_array))
        least = TELLING_SHARE * sum(max(0, each.bytes) for each in grown)
        large = np.append(arrays, caches[totals[caches] >= LARGE_BYTES // 4])
        changed = now.rows_of([address for each in grown for address in (each.address, each.successor) if address])
        return {
            "gains": grown,
            "full_caches": np.array([now.addresses[caches], totals[caches]]).T.tolist(),
            "ways": now.with_ancestors(np.concatenate([changed, caches, arrays])),
            "needed": [each.address for each in grown if each.bytes > least] + now.addresses[large].tolist(),
            "is_first": not before,
        }

    def _read(self, pid: int, start: CensusStart) -> Census | None:
        """None where the engine cannot read the process, or a sample of its objects costs far less."""
        is_first = pid not in self._before
        if pid in self._listed or not start.is_readable:
            return None
        if is_first and start.resident > MOST_RELAYED_BYTES and self._pauses.is_relayed(pid):
            return None
        most = max(FEW_BLOCKS, start.resident // BYTES_PER_BLOCK) if is_first else None
        with suppress(Unreadable):
            return self._pauses.read(pid, lambda memory: count_objects(memory, start.roots, start.hidden, most))
        return None

    def _list(self, pid: int) -> Census:
        if pid not in self._listed:
            self._listed.add(pid)
            self._before.pop(pid, None)  # the engine counts sizes differently
        parts, count, received = [], self._process.inspect_one(pid, "list_objects"), 0
        while received < count:
            data = zlib.decompress(base64.b64decode(self._process.inspect_one(pid, "listed", start=received)))
            parts.append(np.frombuffer(data, np.int64).reshape(5, -1))
            received += parts[-1].shape[1]
        addresses, types, parents, sizes, lengths = np.concatenate(parts, axis=1)
        return census_of(addresses, types, parents, sizes, lengths, is_shared=False)
