// Takes 1 KiB from malloc in each step, and never frees it.
import java.lang.reflect.Field;
import sun.misc.Unsafe;

public class Probe {
    static Unsafe setup() throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        return (Unsafe) field.get(null);
    }

    static void step(Unsafe unsafe) {
        unsafe.allocateMemory(1024);
    }
}
