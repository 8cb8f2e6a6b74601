package leakmatrix;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;

/** A full collection, with time for finalizers and reference queues to free what it found. */
final class Collector {
    // One round runs an object's finalizer, the next enqueues its phantom reference, and the third removes both.
    private static final int MAX_ROUNDS = 10;
    // Less than this is the agent's own garbage.
    private static final long PROGRESS_BYTES = 4 << 10;
    // A thread that stays busy this long and frees nothing is not a cleaner.
    private static final long PATIENCE_NANOSECONDS = 200_000_000;
    private static final long LONGEST_WAIT_NANOSECONDS = 5_000_000_000L;
    private static final long WAITING_BYTES = 64 << 10;
    private static final long MIN_STEPS_PER_COLLECTION = 256;
    // HotSpot empties its pool of scratch memory every 5 s, and no option changes that.
    private static final long POOL_NANOSECONDS = 5_500_000_000L;
    private static final long POOL_BYTES = 1 << 20;

    private final Gauges gauges;
    private final Workload workload;
    private final byte[] buffer = new byte[128];
    private long live;
    private long javaHeapAfterFirstRound;
    private long stepsPerCollection = Long.MAX_VALUE;

    Collector(Gauges gauges, Workload workload) {
        this.gauges = gauges;
        this.workload = workload;
    }

    long stepsPerCollection() {
        return stepsPerCollection;
    }

    /**
     * Where objects wait for a collection, the tables that track them keep their high-water mark, and finalizing takes
     * longer with each batch. So from the first time that much has waited, collections come at a fixed pace.
     */
    long collectAfter(long steps) throws Throwable {
        long freed = collect();
        long waited = freed + javaHeapAfterFirstRound - gauges.javaHeap();
        if (stepsPerCollection == Long.MAX_VALUE && waited > WAITING_BYTES && steps >= MIN_STEPS_PER_COLLECTION) {
            stepsPerCollection = steps;
        }
        return freed;
    }

    /** Returns the native bytes given back. Garbage on the Java heap is normal, and does not count. */
    long collect() throws Throwable {
        long before = gauges.nativeBytes();
        for (int round = 0; round < MAX_ROUNDS; round++) {
            System.gc();
            if (round == 0) {
                javaHeapAfterFirstRound = gauges.javaHeap();
            }
            awaitCleaners();
            workload.drain(); // freeing an array is queued work too
            long previous = live;
            live = gauges.nativeBytes() + gauges.javaHeap();
            // If all is as the last collection left it, nothing is waiting for another round.
            if (round == 0 ? Math.abs(previous - live) < PROGRESS_BYTES : previous - live < PROGRESS_BYTES) {
                break;
            }
        }
        return before - gauges.nativeBytes();
    }

    /** Loading large classes leaves megabytes in HotSpot's pool, whose release would pass for a drain's doing. */
    void awaitChunkPool(long takenBySetup) throws Throwable {
        if (takenBySetup > POOL_BYTES) {
            collect();
            long level = gauges.heapBytes();
            long started = System.nanoTime();
            while (System.nanoTime() - started < POOL_NANOSECONDS && level - gauges.heapBytes() < POOL_BYTES / 8) {
                Thread.sleep(50);
            }
        }
    }

    /**
     * Libraries empty their reference queues on threads of their own, which no API waits for. The kernel shows a woken
     * thread as runnable even before it gets a core, so this holds on a busy machine, where a fixed sleep would not.
     */
    private void awaitCleaners() throws IOException, InterruptedException {
        long leastBytes = Long.MAX_VALUE;
        int waitingBefore = 0;
        long started = System.nanoTime();
        long lastProgress = started;
        // Two quiet looks, since one thread may wake another in the middle of a look.
        for (int quiet = 0; quiet < 2; quiet = runnableThreads() > 1 ? 0 : quiet + 1) {
            Thread.sleep(1);
            long now = System.nanoTime();
            long bytes = gauges.nativeBytes();
            int waiting = ManagementFactory.getMemoryMXBean().getObjectPendingFinalizationCount();
            if (bytes < leastBytes || waiting != waitingBefore) {
                lastProgress = now;
            }
            leastBytes = Math.min(leastBytes, bytes);
            waitingBefore = waiting;
            if (now - lastProgress > PATIENCE_NANOSECONDS || now - started > LONGEST_WAIT_NANOSECONDS) {
                return;
            }
        }
    }

    private int runnableThreads() {
        int count = 0;
        for (File task : new File("/proc/self/task").listFiles()) {
            try (RandomAccessFile stat = new RandomAccessFile(new File(task, "stat"), "r")) {
                String line = new String(buffer, 0, Math.max(0, stat.read(buffer)));
                count += line.startsWith(") R", line.lastIndexOf(')')) ? 1 : 0;
            } catch (IOException ended) {
                // A thread that is gone has nothing more to free.
            }
        }
        return count;
    }
}
