// Objects that warn from a finalizer in MXNet's words, and whose 4 KiB a thread frees through a phantom reference.
import com.sun.jna.Native;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

class Tensor {
    static final ReferenceQueue<Tensor> QUEUE = new ReferenceQueue<>();
    static final Map<Reference<?>, Long> BLOCKS = new ConcurrentHashMap<>();
    final StackTraceElement[] creation = Thread.currentThread().getStackTrace();

    Tensor() {
        BLOCKS.put(new PhantomReference<>(this, QUEUE), Native.malloc(4096));
    }

    @Override
    protected void finalize() {
        StringJoiner stack = new StringJoiner("\n\t");
        for (StackTraceElement frame : creation) {
            stack.add(frame.toString());
        }
        String text = "LEAK: An instance of {} was not disposed. Creation point of this resource was:\n\t{}";
        LoggerFactory.getLogger(Tensor.class).warn(text, getClass(), stack);
    }

    static void clean() {
        try {
            while (true) {
                Native.free(BLOCKS.remove(QUEUE.remove()));
            }
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }
}

public class Probe {
    static void setup() {
        new Thread(Tensor::clean).start();
    }

    static void crop() {
        new Tensor();
    }

    static void step() {
        crop();
        crop();
        new Tensor();
    }
}
