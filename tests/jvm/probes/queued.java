// Each step queues work that holds 8 KiB until sync runs it.
import com.sun.jna.Native;
import java.util.ArrayDeque;
import java.util.Queue;

public class Probe {
    static Queue<Long> setup() {
        return new ArrayDeque<>();
    }

    static void step(Queue<Long> queue) {
        queue.add(Native.malloc(8192));
    }

    static void sync(Queue<Long> queue) {
        while (!queue.isEmpty()) {
            Native.free(queue.remove());
        }
    }
}
