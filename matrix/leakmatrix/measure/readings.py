"""Adds up the counters of the worker and of its children."""

from collections import Counter as Totals

from leakmatrix.measure.protocol import Survey
from leakmatrix.samples import Counter, Reading

# Python children report these as the worker does. Their heap is kept apart, to show in which process it grows.
SUMMED = (Counter.MAPPED, Counter.SHARED, Counter.PRIVATE, Counter.BUNDLED, Counter.DESCRIPTORS, Counter.THREADS)


def combined(worker: Reading, survey: Survey, *, is_client: bool) -> Reading:
    if survey.memory_files is None:
        return worker
    pythons, others = Totals[Counter](), Totals[Counter]()
    for child in survey.python_children:
        pythons.update(child.counters)
    for counters in survey.other_children:
        others.update(counters)
    if is_client:
        reading = dict(pythons) | {Counter.RSS: pythons[Counter.RSS] + others[Counter.RSS]}
        if whole := [each.counters[Counter.DRIVER] for each in survey.python_children if each.driver_scope == "device"]:
            reading[Counter.DRIVER] = whole[-1]  # each of them reads the same figure
    else:
        reading = worker | {each: worker.get(each, 0) + pythons[each] for each in SUMMED if each in pythons}
        reading[Counter.CHILD_MEMORY] = pythons[Counter.HEAP]
    for counter in (Counter.DESCRIPTORS, Counter.THREADS):
        reading[counter] = reading.get(counter, 0) + others[counter]
    return reading | {
        Counter.CHILD_RESIDENT: others[Counter.PRIVATE],
        Counter.CHILDREN: len(survey.python_children) + len(survey.other_children),
        Counter.MEMORY_FILES: survey.memory_files,
    }
