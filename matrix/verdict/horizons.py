"""How long to look. A cache that is still filling is a leak in every respect but its end."""

from matrix.samples import Samples, Trace

DEFAULT_BUDGET = 120.0

# Each horizon is (steps, seconds of stepping), and reaching any one is enough. Quick steps outlast caches of 100,000
# entries; slower ones the 5,000 of OpenVINO and the 1,024 of oneDNN; the slowest get what a person would wait for.
Horizons = tuple[tuple[int, float], ...]
LEAK: Horizons = ((131_072, 0.25), (12_288, 8.0), (32, 45.0))
# Steps that can pass those 5,000 entries within this time do so first, which still leaves time to confirm.
PAST_KNOWN_CACHES = (6000, 80.0)
# A flat run goes on only to catch a leak that starts late or comes seldom.
FLAT: Horizons = ((131_072, 0.25), (4096, 3.0), (16, 10.0))
# A noisy run goes on, for a finer floor, until this one.
NOISY: Horizons = ((16, 10.0),)
# When the budget ends first, a flat run of this length is still an answer, with its floor and steps stated.
LEAST_FLAT: Horizons = ((1024, 0.0), (16, 10.0))
# From outside a step is a millisecond. Services are done starting up by then, or say so by levelling off.
OUTSIDE: Horizons = ((15_000, 15.0),)


def reached(horizons: Horizons, samples: Samples, trace: Trace) -> bool:
    return seconds_needed(horizons, samples, trace) <= trace.seconds[-1]


def seconds_needed(horizons: Horizons, samples: Samples, trace: Trace) -> float:
    """A budget above the default is a wish to look longer, so it moves the horizons out in proportion."""
    if not trace.steps[-1]:
        return float("inf")
    scale = 1.0 if horizons is LEAST_FLAT else max(1.0, samples.budget / DEFAULT_BUDGET)
    *quick, slowest = OUTSIDE if samples.outside else horizons
    # The slowest steps could not afford more of themselves as well.
    scaled = [(steps * scale, seconds * scale) for steps, seconds in quick] + [(slowest[0], slowest[1] * scale)]
    needed = min(max(steps / trace.steps[-1] * trace.seconds[-1], seconds) for steps, seconds in scaled)
    past_caches = PAST_KNOWN_CACHES[0] / trace.steps[-1] * trace.seconds[-1]
    if horizons is LEAK and not samples.outside and past_caches <= PAST_KNOWN_CACHES[1] * scale:
        return max(needed, past_caches)
    return needed
