// Keeps 20 KB of the Java heap from each step.
import java.util.LinkedList;
import java.util.List;

public class Probe {
    static final List<byte[]> KEPT = new LinkedList<>();

    static void step() {
        KEPT.add(new byte[20_000]);
    }
}
