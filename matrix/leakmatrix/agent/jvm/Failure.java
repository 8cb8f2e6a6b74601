package leakmatrix;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.reflect.InvocationTargetException;

/** Ends the cell with a stated reason. The kinds are those of Failed in matrix/leakmatrix/measure/protocol.py. */
final class Failure extends RuntimeException {
    private static final int MAX_REASON_CHARACTERS = 400;
    private static final int MAX_LOG_CHARACTERS = 8192;
    private static final int MAX_CAUSES = 20;
    // Let go after an error, so that there is room to describe a full heap.
    private static byte[] reserve;

    final String kind;
    final String log;

    Failure(String kind, String reason) {
        this(kind, reason, "");
    }

    private Failure(String kind, String reason, String log) {
        super(start(reason, MAX_REASON_CHARACTERS));
        this.kind = kind;
        this.log = start(log, MAX_LOG_CHARACTERS);
    }

    static void setRoomAside() {
        reserve = new byte[1 << 20];
    }

    static Failure of(Throwable thrown) {
        reserve = null;
        if (thrown instanceof Failure) {
            return (Failure) thrown;
        }
        Throwable error = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
        StringWriter log = new StringWriter();
        error.printStackTrace(new PrintWriter(log));
        Throwable cause = error;
        for (int depth = 0; cause.getCause() != null && depth < MAX_CAUSES; depth++) {
            cause = cause.getCause();
        }
        return new Failure(kindOf(cause), cause.toString().split("\n")[0], log.toString());
    }

    private static String kindOf(Throwable cause) {
        if (cause instanceof UnsatisfiedLinkError || cause instanceof UnsupportedClassVersionError) {
            return "unavailable"; // this build cannot be loaded here
        }
        boolean absent = cause instanceof ClassNotFoundException || cause instanceof IncompatibleClassChangeError;
        return absent ? "missing_api" : "raised";
    }

    private static String start(String text, int characters) {
        return text.substring(0, Math.min(text.length(), characters));
    }
}
