package leakmatrix;

import com.sun.jna.Function;
import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Structure;

/** The C allocator's statistics, for a 64-bit process. */
public final class Glibc {
    private static final int TEST_BLOCK_BYTES = 64 << 10;
    // Both structures have ten fields; these are the places of three.
    private static final int ARENA = 0;
    private static final int HBLKHD = 4;
    private static final int UORDBLKS = 7;
    private static final int PAGES_AT_A_TIME = 4096;

    /** From glibc 2.33. */
    @Structure.FieldOrder("fields")
    public static final class Mallinfo2 extends Structure implements Structure.ByValue {
        public long[] fields = new long[10];
    }

    @Structure.FieldOrder("fields")
    public static final class Mallinfo extends Structure implements Structure.ByValue {
        public int[] fields = new int[10];
    }

    private final NativeLibrary process = NativeLibrary.getProcess();
    private final Function mallinfo2 = find("mallinfo2");
    private final Function mallinfo = find("mallinfo");
    private final Function sbrk = find("sbrk");
    private final Function mincore = find("mincore");
    private final byte[] pages = new byte[PAGES_AT_A_TIME];

    long inUse;
    /** Address space that the allocator has taken from the system. */
    long taken;

    Glibc() {
        if (mallinfo == null || !seesABlock()) {
            throw new Failure("unavailable", "the JVM agent needs glibc's malloc, and this process uses another");
        }
    }

    void read() {
        Structure answer;
        if (mallinfo2 != null) {
            answer = (Structure) mallinfo2.invoke(Mallinfo2.class, null);
            long[] fields = ((Mallinfo2) answer).fields;
            inUse = fields[UORDBLKS] + fields[HBLKHD];
            taken = fields[ARENA] + fields[HBLKHD];
        } else {
            answer = (Structure) mallinfo.invoke(Mallinfo.class, null);
            int[] fields = ((Mallinfo) answer).fields;
            // These wrap, but their change since the last reading does not.
            inUse += fields[UORDBLKS] + fields[HBLKHD] - (int) inUse;
            taken += fields[ARENA] + fields[HBLKHD] - (int) taken;
        }
        // Left to the collector, our own readings would count as memory that a collection gives back.
        ((Memory) answer.getPointer()).close();
    }

    /** How much of `taken` is in memory. It is exact for the main heap, and large blocks count in full. */
    long resident(long heapStart, int pageSize) {
        long end = sbrk.invokeLong(new Object[] {0L});
        long absent = 0;
        for (long start = heapStart; start < end; start += (long) PAGES_AT_A_TIME * pageSize) {
            long count = Math.min(PAGES_AT_A_TIME, (end - start) / pageSize);
            if (mincore.invokeInt(new Object[] {start, count * pageSize, pages}) == 0) {
                for (int page = 0; page < count; page++) {
                    absent += 1 - (pages[page] & 1);
                }
            }
        }
        return taken - absent * pageSize;
    }

    void trim() {
        process.getFunction("malloc_trim").invokeInt(new Object[] {0L});
    }

    int pageSize() {
        return process.getFunction("getpagesize").invokeInt(null);
    }

    private boolean seesABlock() {
        read();
        long before = inUse;
        long block = Native.malloc(TEST_BLOCK_BYTES);
        read();
        Native.free(block);
        return inUse - before >= TEST_BLOCK_BYTES / 2;
    }

    private Function find(String name) {
        try {
            return process.getFunction(name);
        } catch (UnsatisfiedLinkError absent) {
            return null;
        }
    }
}
