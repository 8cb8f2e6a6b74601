// zlib's state, about 260 KB, waits for the Deflater to be collected.
public class Probe {
    static void step() {
        new java.util.zip.Deflater();
    }
}
