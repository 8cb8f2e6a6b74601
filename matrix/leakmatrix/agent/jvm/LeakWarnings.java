package leakmatrix;

import java.io.PrintStream;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Standard error, counting MXNet's warnings by where the undisposed object was made. MXNet logs them from finalizers,
 * with the stack if mxnet.traceLeakedObjects is set, and slf4j-simple prints each with one println.
 */
final class LeakWarnings extends PrintStream {
    private static final Pattern WARNING =
            Pattern.compile("LEAK: .*?An instance of (?:class )?(\\S+) was not disposed");
    private static final String[] PLUMBING = {
        "java.", "scala.", "org.apache.mxnet.WarnIfNotDisposed", "org.apache.mxnet.NativeResource"
    };

    private final Map<String, Long> counts = new TreeMap<>();

    LeakWarnings(PrintStream log) {
        super(log, true);
    }

    /** Only the first warning from each site reaches the log, which they would otherwise fill. */
    @Override
    public synchronized void println(String message) {
        Matcher warning = WARNING.matcher(String.valueOf(message));
        if (!warning.find() || counts.merge(site(warning.group(1), message), 1L, Long::sum) == 1) {
            super.println(message);
        }
    }

    synchronized Map<String, Long> counts() {
        return new TreeMap<>(counts);
    }

    /** The first frame outside the leaked class, its companions and the language's own library. */
    private static String site(String type, String message) {
        String name = type.substring(type.lastIndexOf('.') + 1);
        for (int at = message.indexOf("\n\t"); at >= 0; at = message.indexOf("\n\t", at + 1)) {
            boolean skipped = message.startsWith(type, at + 2);
            for (String prefix : PLUMBING) {
                skipped |= message.startsWith(prefix, at + 2);
            }
            if (!skipped) {
                return name + " from " + message.substring(at + 2).split("\n", 2)[0];
            }
        }
        return name;
    }
}
