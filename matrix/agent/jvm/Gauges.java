package leakmatrix;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** This process's counters, named as in matrix.samples.Counter. */
final class Gauges {
    // Columns of /proc/self/statm.
    private static final int TOTAL = 0;
    private static final int RESIDENT = 1;
    private static final int PRIVATE_WRITABLE = 5;

    private final Glibc glibc = new Glibc();
    private final int pageSize = glibc.pageSize();
    private final RandomAccessFile statm = new RandomAccessFile("/proc/self/statm", "r");
    private final byte[] buffer = new byte[256];
    private final List<MemoryPoolMXBean> heapPools = new ArrayList<>();
    private MemoryPoolMXBean tenured;
    private MemoryPoolMXBean eden;

    Gauges() throws IOException {
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() == MemoryType.HEAP) {
                heapPools.add(pool);
                if (pool.isUsageThresholdSupported()) { // the young pools have no threshold
                    tenured = pool;
                } else if (pool.getName().contains("Eden")) {
                    eden = pool;
                }
            }
        }
    }

    Map<String, Long> read() throws IOException {
        Map<String, Long> counters = new LinkedHashMap<>();
        glibc.read();
        long writable = statm(PRIVATE_WRITABLE);
        counters.put("heap", glibc.inUse);
        counters.put("held", glibc.taken - glibc.inUse);
        counters.put("mapped", writable - glibc.taken);
        counters.put("shared", statm(TOTAL) - writable);
        counters.put("rss", statm(RESIDENT));
        counters.put("java_heap", javaHeap());
        counters.put("descriptors", (long) new File("/proc/self/fd").list().length);
        counters.put("threads", (long) new File("/proc/self/task").list().length);
        return counters;
    }

    long heapBytes() {
        glibc.read();
        return glibc.inUse;
    }

    /** Live memory outside the Java heap, give or take a constant: that heap's mapping never changes. */
    long nativeBytes() throws IOException {
        glibc.read();
        return glibc.inUse + statm(PRIVATE_WRITABLE) - glibc.taken;
    }

    /** As the last collection left it. */
    long javaHeap() {
        long used = 0;
        for (MemoryPoolMXBean pool : heapPools) {
            used += pool.getCollectionUsage().getUsed();
        }
        return used;
    }

    boolean edenIsHalfFull() {
        return eden.getUsage().getUsed() > eden.getUsage().getCommitted() / 2;
    }

    long tenuredBytes() {
        return tenured.getUsage().getUsed();
    }

    long addressSpace() throws IOException {
        return statm(TOTAL);
    }

    long trim() throws IOException {
        long before = statm(RESIDENT);
        glibc.trim();
        return before - statm(RESIDENT);
    }

    private long statm(int column) throws IOException {
        statm.seek(0);
        return Long.parseLong(new String(buffer, 0, statm.read(buffer)).split(" ")[column]) * pageSize;
    }
}
