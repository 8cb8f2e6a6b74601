package leakmatrix;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** This process's counters, named as in leakmatrix.samples.Counter. */
final class Gauges {
    // Columns of /proc/self/statm.
    private static final int TOTAL = 0;
    private static final int RESIDENT = 1;
    private static final int FILE_PAGES = 2;
    private static final int PRIVATE_WRITABLE = 5;
    // Of /proc/self/stat, counted from the field after the program's name.
    private static final int START_BRK = 44;
    private static final Path ROLLUP = Paths.get("/proc/self/smaps_rollup"); // from Linux 4.14
    private static final Pattern WRITTEN = Pattern.compile("\n(?:Anonymous|Swap): +(\\d+)");

    private final Glibc glibc = new Glibc();
    private final int pageSize = glibc.pageSize();
    private final RandomAccessFile statm = new RandomAccessFile("/proc/self/statm", "r");
    private final byte[] buffer = new byte[256];
    private final List<MemoryPoolMXBean> heapPools = new ArrayList<>();
    private final long heapStart;
    private MemoryPoolMXBean tenured;
    private MemoryPoolMXBean eden;

    Gauges() throws IOException {
        String stat = new String(Files.readAllBytes(Paths.get("/proc/self/stat")));
        heapStart = Long.parseLong(stat.substring(stat.lastIndexOf(')') + 2).split(" ")[START_BRK]);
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
        counters.put("file_pages", statm(FILE_PAGES));
        if (heapStart > 0 && Files.exists(ROLLUP)) {
            counters.put("private", written() - glibc.resident(heapStart, pageSize));
        }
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

    /** Pages that belong to no file. */
    private static long written() throws IOException {
        long kibibytes = 0;
        for (Matcher field = WRITTEN.matcher(new String(Files.readAllBytes(ROLLUP))); field.find(); ) {
            kibibytes += Long.parseLong(field.group(1));
        }
        return kibibytes << 10;
    }

    private long statm(int column) throws IOException {
        statm.seek(0);
        return Long.parseLong(new String(buffer, 0, statm.read(buffer)).split(" ")[column]) * pageSize;
    }
}
