"""Every number that the rule compares a measurement with. `nox -s bench -- ablation` shows which cases need each."""

from leakmatrix.samples import Counter

KIB, MIB = 1 << 10, 1 << 20

# --- How far a counter may move with nothing lost

DRIFT = {
    # Real frameworks' heaps move by up to 25 KB between windows.
    Counter.HEAP: 32 * KIB,
    Counter.CHILD_MEMORY: 32 * KIB,
    Counter.BUNDLED: 32 * KIB,
    Counter.JAVA_HEAP: 32 * KIB,
    Counter.DEVICE_ALLOCATED: 32 * KIB,
    # These are exact, but move by whole pages.
    Counter.PRIVATE: 64 * KIB,
    Counter.MEMORY_FILES: 64 * KIB,
    Counter.CHILD_RESIDENT: 256 * KIB,
    # The kernel batches its page counts, and code is paged in as it is first run.
    Counter.RSS: 1 * MIB,
    # Two of the arenas that Python 2.7 maps for its small objects.
    Counter.MAPPED: 512 * KIB,
    Counter.SHARED: 512 * KIB,
    # Two of the driver's pages.
    Counter.DRIVER: 4 * MIB,
    Counter.PINNED: 4 * MIB,
    # A connection or a worker that is being replaced.
    Counter.DESCRIPTORS: 3,
    Counter.THREADS: 3,
    Counter.CHILDREN: 3,
}
# Growth that is too large to wait for. 1,024 descriptors is the usual limit, and no pool has 1,000 threads or 200
# workers. The largest framework cache that we know fills at a third of these bytes.
TOO_MUCH = dict.fromkeys(DRIFT, 1536 * MIB) | {Counter.DESCRIPTORS: 700, Counter.THREADS: 1000, Counter.CHILDREN: 200}

# --- Comparing two figures

# Two rates are alike within this factor: in two windows, or by two ways of measuring.
SAME_RATE = 2.0
# A figure is negligible beside another that is ten times as large.
NEGLIGIBLE = 0.1
# What an experiment shows counts when it has shown it this many times in a row.
REPEATS = 3

# --- The shape of a curve. Growth is judged over the last two doublings of the run, and flatness over the last one.

# The fewest rows that a line is fitted to.
LEAST_ROWS = 4
# Standard errors that tell a slope from noise.
SIGMAS = 3
# Growth must show in each of this many windows, at this share of its mean rate. A pool's one-off rises do not.
WINDOWS, LEAST_SHARE = 6, 0.3
# The rise must be this many times the scatter about the line. A random walk reaches 4 by chance, and seldom 12.
CLEARANCE = 12
# A vector or hash table that grows for ever doubles: each of its last rises is about twice the one before.
DOUBLING_RATIO = (1.5, 3.0)
# Half of glibc's smallest block, which is 32 B: with a floor this fine, nothing is lost at every step.
FINE_FLOOR = 16.0
# The first steps allocate workspaces and page in code.
WARM_UP_STEPS = 8
# A cache counts as full if it was by this share of the run, well before the last doubling began.
FULL_SHARE = 0.4

# --- How long to look. A horizon is (steps, seconds of stepping), and reaching any one of a set is enough.

Horizons = tuple[tuple[int, float], ...]
# A flat run goes on only to catch a leak that starts late or comes seldom.
FLAT: Horizons = ((131_072, 0.25), (4096, 2.0), (16, 10.0))
# A holder with no limit in its code may still run out of new keys. No growth is an answer before this.
HELD: Horizons = ((262_144, 0.25), (12_288, 3.0), (32, 45.0))
# With no holder to test, all that is left is to outlast a cache in native code.
LONG: Horizons = ((2_097_152, 0.25), (32_768, 15.0), (32, 90.0))
# Memory can also grow by the second: with other threads or processes, with one that sleeps, or by the clock.
BACKGROUND_SECONDS, SLEEPER_SECONDS, CLOCKED_SECONDS = 5.0, 25.0, 100.0
# With no budget given, slow steps get room for the fewest that can show a leak and confirm it. A cache that fills
# late, and a minute's wait for a timer, get up to this many budgets.
DEFAULT_BUDGET, LEAST_STEPS, MOST_BUDGETS = 120.0, 80, 3
# When the budget ends first, a flat run of so many steps will do.
LEAST_FLAT_STEPS = 1024
# The first scan comes after this many steps, seconds or bytes, so that memory lost once at start-up is behind it.
FIRST_SCAN = (400, 0.8, 64 * MIB)
# Bursts double until one piles up this much, or lasts this long.
LAST_BURST = (256 * MIB, 1.0)

# --- What is worth a finding

# A holder counts if it gains this much at each step, and more than a few replaced values account for. The largest
# few are tested for a limit.
HOLDER_BYTES, HOLDER_LEAST, TESTED_HOLDERS = 4.0, 256, 3
# Memory grows by the clock if each skipped minute adds this much.
CLOCKED_BYTES = 1 * KIB
# Less than this is a step's own temporaries, or one young generation of small objects.
PILE = 1 * MIB
# Allocators keep a few MiB for reuse.
IDLE_LEAST = 6 * MIB
# Any framework's first call pages in several MiB of code, and takes a MiB or two of heap. A plateau is worth a verdict
# past that. In a small process it need only not be negligible.
PLATEAU, HEAP_PLATEAU, SMALL_PLATEAU = 16 * MIB, 3 * MIB, 512 * KIB
