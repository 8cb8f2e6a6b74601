// Keeps one object from each step.
import java.util.LinkedList;
import java.util.List;

public class Probe {
    static final List<Object> KEPT = new LinkedList<>();

    static void step() {
        KEPT.add(new Object());
    }
}
