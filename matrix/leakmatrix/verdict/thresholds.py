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
# For RSS beside allocator statistics, in the JVM, where `private` is not measured.
BACKSTOP_DRIFT = 8 * MIB

# --- The shape of a curve

# Growth is judged over two doublings of the run, and flatness over one: warm-up has the rest.
GROWTH_SHARE, FLAT_SHARE = 0.75, 0.5
# Two rows a window; at a limit, the fewest that give a line and a check of each half.
GROWTH_ROWS, GROWTH_ROWS_AT_LIMIT, FLAT_ROWS = 12, 5, 8
# Growth must show in each of this many windows, at this share of its mean rate. A pool's one-off rises do not.
WINDOWS, LEAST_SHARE = 6, 0.3
# The rise must be this many times the scatter about the line. A random walk reaches 4 by chance, and seldom 12.
CLEARANCE = 12
# Later growth under this share of earlier growth is fading, as a cache's does when its hit rate climbs.
UNFADED_SHARE = 0.9
# Standard errors that tell a slope from noise.
SIGMAS = 3
# Two rates are alike within this factor: in two processes, in two windows, or by two ways of measuring.
SAME_RATE = 2.0
# A vector or hash table that grows for ever doubles: each of its last rises is about twice the one before.
DOUBLING_RATIO, DOUBLINGS = (1.5, 3.0), 4
# Half of glibc's smallest block, which is 32 B: with a floor this fine, nothing is lost at every step.
FINE_FLOOR = 16.0
# A cache has filled where growth falls to this share of what it was.
FILLED_SHARE = 0.1
# A level counts if it holds for this many rows at the end.
LAST_ROWS = 4
# A full cache goes on replacing its entries, and the allocator gives them blocks that fit less well. So the heap
# creeps, ever more slowly, for about ten turnovers: by 0.5% of the cache in OpenVINO 2022.1.
SLACK_SHARE = 0.01
# Such a cache fills between these shares of the run: after warm-up, and well before the half that must be fading.
WARM_UP_SHARE, FULL_SHARE = 1 / 32, 0.4

# --- Growth that is too large to wait for

# The largest framework cache that we know fills at 570 MB; 1,024 descriptors is the usual limit; and no pool has
# 1,000 threads or 200 workers.
TOO_MANY = {Counter.DESCRIPTORS: 700, Counter.THREADS: 1000, Counter.CHILDREN: 200}
TOO_MANY_BYTES = 1536 * MIB
# Pages that are never touched cost nothing, so they get further: OpenVINO's cache of compiled kernels maps 5 GiB.
TOO_MUCH_ADDRESS_SPACE = 16 * 1024 * MIB

# --- How long to look. A horizon is (steps, seconds of stepping), and reaching any one of a set is enough.

DEFAULT_BUDGET = 120.0
Horizons = tuple[tuple[int, float], ...]
# A flat run goes on only to catch a leak that starts late or comes seldom.
FLAT: Horizons = ((131_072, 0.25), (4096, 2.0), (16, 10.0))
# A holder with no limit in its code may still run out of new keys. No growth is an answer before this.
HELD: Horizons = ((262_144, 0.25), (12_288, 3.0), (32, 45.0))
# With no holder to test, all that is left is to outlast a cache in native code.
LONG: Horizons = ((2_097_152, 0.25), (32_768, 15.0), (32, 90.0))
# Growth under PLATEAU is what any table of recent strings does, so slow steps get longer.
LONG_IF_SMALL: Horizons = (*LONG[:-1], (32, 180.0))
# It goes on for this long if it is noisy, for a finer floor. When the budget ends first, so many steps will do.
NOISY_SECONDS, LEAST_FLAT_STEPS = 10.0, 1024
# Memory can also grow by the second: with other threads or processes, with one that sleeps, or when a skipped minute
# adds at least so many bytes.
BACKGROUND_SECONDS, SLEEPER_SECONDS, CLOCKED_SECONDS, CLOCKED_BYTES = 5.0, 25.0, 100.0, 1 * KIB
# With no budget given, slow steps get room for the fewest that can show a leak and confirm it. A cache that fills
# late, and a minute's wait for a timer, get up to this many budgets.
LEAST_STEPS, MOST_BUDGETS = 80, 3
# Two censuses are this share of the growth apart.
CENSUS_SHARE = 1 / 8

# --- Scans

# The first comes after this many steps, seconds or bytes, so that memory lost once at start-up is behind it.
FIRST_SCAN = (400, 0.8, 64 * MIB)
# Memory is lost if this many windows in a row lose it at a like rate, and the later ones add so many blocks.
LOSING_WINDOWS, LOST_BLOCKS = 3, 2
# Where most steps lose nothing, one block more or less changes the rate. With fewer than this, the counters give it.
BLOCKS_FOR_A_RATE = 60
# A window gains about this much at most, since each new block is looked at.
WINDOW_BYTES = 16 * MIB
MOST_SCANS = 8

# --- Holders

# A holder counts if it gains this much at each step, or this share of all growth.
HOLDER_BYTES, HOLDER_SHARE = 4.0, 0.05
# It must also gain more than a few replaced values account for.
HOLDER_LEAST = 256
# The largest few are tested for a limit.
TESTED_HOLDERS = 3

# --- Growth that is no leak

# Less than this is a step's own temporaries, or one young generation of small objects.
PILE = 1 * MIB
# A shorter wait for a drain may be the scheduler's doing.
LONG_DRAIN_SECONDS = 2.0
# Less garbage than this at every sample comes from taking the sample.
OWN_GARBAGE = 16 * KIB
# Bursts double until one piles up this much, or lasts long enough for what the earlier ones have shown.
BURST_BYTES, LEAST_BURSTS = 256 * MIB, 3
QUIET_SECONDS, TELLING_SECONDS, UNCLEAR_SECONDS = 0.1, 1.0, 5.0
# The first steps allocate workspaces and page in code. What they leave with the allocator is warm-up.
WARM_UP_STEPS = 8
# Allocators keep a few MiB for reuse, and about a tenth more than a large process needs.
IDLE_LEAST, IDLE_SHARE = 6 * MIB, 0.1
# Any framework's first call pages in several MiB of code, and takes a MiB or two of heap. A plateau is worth a verdict
# past that; in a small process, past a tenth of it.
PLATEAU, HEAP_PLATEAU, SMALL_PLATEAU = 16 * MIB, 3 * MIB, 512 * KIB
