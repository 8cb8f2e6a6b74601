package leakmatrix;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.FileReader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/** The measured JVM. It answers the requests in matrix/leakmatrix/measure/protocol.py, and keeps no samples. */
public final class Agent {
    // Queues keep their high-water mark. Draining at a fixed pace keeps that mark from rising with the batch.
    private static final int STEPS_PER_DRAIN = 32;
    private static final long GUARD_NANOSECONDS = 5_000_000;
    private static final long MAX_JAVA_GROWTH = 32 << 20; // that heap is far smaller than the memory limit
    private static final Gson JSON = new Gson();

    private final String source;
    private final LeakWarnings warnings = new LeakWarnings(System.err);
    private Gauges gauges;
    private Collector collector;
    private Workload workload;

    private Agent(String source) {
        this.source = source;
        System.setErr(warnings);
        Failure.setRoomAside();
    }

    /** Takes the probe's source file, and the descriptors for requests and for replies. */
    public static void main(String[] arguments) throws Exception {
        Agent agent = new Agent(arguments[0]);
        try (BufferedReader requests = new BufferedReader(new FileReader("/proc/self/fd/" + arguments[1]));
                OutputStream replies = new FileOutputStream("/proc/self/fd/" + arguments[2], true)) {
            for (String line = requests.readLine(); line != null; line = requests.readLine()) {
                replies.write((agent.answer(line) + "\n").getBytes(StandardCharsets.UTF_8));
            }
        }
        Runtime.getRuntime().halt(0); // the probe's own threads must not keep the process alive
    }

    private JsonObject answer(String line) {
        try {
            JsonObject request = JSON.fromJson(line, JsonObject.class);
            switch (request.get("do").getAsString()) {
                case "setup":
                    return setup(request);
                case "advance":
                    return advance(request.get("steps").getAsLong(), request.get("max_growth").getAsLong());
                case "burst":
                    return burst(request.get("steps").getAsLong(), request.get("max_growth").getAsLong());
                case "trim":
                    return event("trimmed", "bytes", gauges.trim());
                case "finish":
                    workload.teardown();
                    return event("finished", "warnings", warnings.counts());
                default:
                    throw new IllegalArgumentException(line);
            }
        } catch (Throwable error) {
            Failure failure = Failure.of(error);
            return event("failed", "kind", failure.kind, "reason", failure.getMessage(), "log", failure.log);
        }
    }

    private JsonObject setup(JsonObject request) throws Throwable {
        if (!text(request, "device").equals("cpu")) {
            throw new Failure("unavailable", "the JVM agent measures host memory only: use the cpu device");
        }
        gauges = new Gauges();
        JsonElement proof = request.get("proof");
        String found = "";
        if (proof != null && proof.isJsonObject()) {
            JsonObject asked = (JsonObject) proof;
            boolean anyName = text(asked, "may_lack_metadata").equals("true");
            found = Release.loaded(text(asked, "distribution"), text(asked, "module"), anyName);
        }
        Map<String, String> context = new HashMap<>();
        context.put("device", "cpu");
        context.put("version", text(request, "version").isEmpty() ? found : text(request, "version"));
        long beforeSetup = gauges.heapBytes();
        workload = new Workload(source, context);
        collector = new Collector(gauges, workload);
        collector.awaitChunkPool(gauges.heapBytes() - beforeSetup);
        return event(
                "ready", "runtime", "jvm", "allocator", "glibc", "sync_call", workload.syncCall(), "version", found);
    }

    private JsonObject advance(long steps, long maxGrowth) throws Throwable {
        long started = System.nanoTime();
        long addressSpace = gauges.addressSpace();
        long tenured = gauges.tenuredBytes();
        long done = 0;
        long collected = 0;
        double seconds;
        do {
            long ran = run(Math.min(steps - done, collector.stepsPerCollection()), maxGrowth, true);
            workload.drain();
            seconds = secondsSince(started);
            collected += collector.collectAfter(ran);
            done += ran;
        } while (done < steps && !hasGrown(addressSpace, tenured, maxGrowth));
        return event(
                "sample", "steps", done, "seconds", seconds, "collected", collected, "counters", gauges.read(),
                "sync_call", workload.syncCall());
    }

    private JsonObject burst(long steps, long maxGrowth) throws Throwable {
        collector.collect(); // loading our own classes leaves garbage, which must not count as the steps'
        long started = System.nanoTime();
        long done = run(steps, maxGrowth, false);
        long queued = gauges.nativeBytes();
        workload.drain();
        long drained = queued - gauges.nativeBytes();
        double seconds = secondsSince(started);
        return event("burst", "steps", done, "seconds", seconds, "drained", drained, "collected", collector.collect());
    }

    /** Stops early once the process has grown by maxGrowth, so that a sudden leak is sampled, not killed. */
    private long run(long steps, long maxGrowth, boolean draining) throws Throwable {
        long addressSpace = gauges.addressSpace();
        long tenured = gauges.tenuredBytes();
        long nextCheck = System.nanoTime();
        long done = 0;
        while (done < steps) {
            int count = (int) Math.min(STEPS_PER_DRAIN, steps - done);
            workload.step(count);
            done += count;
            if (draining) {
                workload.drain();
            }
            if (System.nanoTime() - nextCheck > 0) {
                // A collection in the middle of a step costs 2 KB of native memory for each class that it first finds
                // on the stack, which adds up like a leak. So collect between steps, before the JVM has to.
                if ((draining && gauges.edenIsHalfFull()) || hasGrown(addressSpace, tenured, maxGrowth)) {
                    break;
                }
                nextCheck = System.nanoTime() + GUARD_NANOSECONDS;
            }
        }
        return done;
    }

    private boolean hasGrown(long addressSpace, long tenured, long maxGrowth) throws IOException {
        return gauges.addressSpace() - addressSpace > maxGrowth
                || gauges.tenuredBytes() - tenured > Math.min(maxGrowth, MAX_JAVA_GROWTH);
    }

    private static double secondsSince(long started) {
        return (System.nanoTime() - started) / 1e9;
    }

    private static String text(JsonObject object, String name) {
        return object.has(name) && !object.get(name).isJsonNull() ? object.get(name).getAsString() : "";
    }

    private static JsonObject event(String name, Object... namesAndValues) {
        JsonObject event = new JsonObject();
        event.addProperty("event", name);
        for (int i = 0; i < namesAndValues.length; i += 2) {
            event.add((String) namesAndValues[i], JSON.toJsonTree(namesAndValues[i + 1]));
        }
        return event;
    }
}
