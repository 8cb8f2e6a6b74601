package leakmatrix;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.HashMap;
import java.util.Map;

/** A loaded probe: the static methods of class Probe (a Scala object has them too), or a Clojure file's functions. */
final class Workload {
    private interface Hook {
        Object call(Object argument) throws Throwable;
    }

    private static final String MXNET_ARRAYS = "org.apache.mxnet.NDArray$";

    private final Map<String, Hook> hooks;
    private final Object state;
    private final Hook waitAll;

    Workload(String source, Map<String, String> context) throws Throwable {
        hooks = source.endsWith(".clj") ? clojureFunctions(source) : staticMethods();
        if (!hooks.containsKey("step")) {
            throw new Failure("raised", "the probe defines no step(state); in Java it must be static");
        }
        state = call("setup", context);
        waitAll = mxnetWaitAll();
    }

    void step(int count) throws Throwable {
        Hook step = hooks.get("step");
        for (int i = 0; i < count; i++) {
            step.call(state);
        }
    }

    void drain() throws Throwable {
        call("sync", state);
        if (waitAll != null) {
            waitAll.call(null);
        }
    }

    String syncCall() {
        return hooks.containsKey("sync") ? "the probe's sync(state)" : waitAll != null ? "NDArray.waitall()" : "";
    }

    void teardown() throws Throwable {
        call("teardown", state);
    }

    private Object call(String name, Object argument) throws Throwable {
        return hooks.containsKey(name) ? hooks.get(name).call(argument) : null;
    }

    private static Map<String, Hook> staticMethods() throws ClassNotFoundException {
        if (ClassLoader.getSystemResource("Probe.class") == null) {
            throw new Failure("raised", "the probe defines no class or object named Probe, outside any package");
        }
        Map<String, Hook> hooks = new HashMap<>();
        for (Method method : Class.forName("Probe").getDeclaredMethods()) {
            int parameters = method.getParameterCount();
            if (Modifier.isStatic(method.getModifiers()) && parameters <= 1) {
                method.setAccessible(true);
                Hook hook = parameters == 0 ? unused -> method.invoke(null) : state -> method.invoke(null, state);
                hooks.put(method.getName(), hook);
            }
        }
        return hooks;
    }

    /** By reflection, since the agent is also compiled where there is no Clojure. */
    private static Map<String, Hook> clojureFunctions(String source) throws ReflectiveOperationException {
        Method core = Class.forName("clojure.java.api.Clojure").getMethod("var", Object.class);
        Method invoke = Class.forName("clojure.lang.IFn").getMethod("invoke", Object.class);
        Object namespace = invoke.invoke(core.invoke(null, "clojure.core/load-file"), source);
        Map<?, ?> defined = (Map<?, ?>) invoke.invoke(core.invoke(null, "clojure.core/ns-interns"), namespace);
        Map<String, Hook> hooks = new HashMap<>();
        defined.forEach((name, function) -> hooks.put(name.toString(), state -> invoke.invoke(function, state)));
        return hooks;
    }

    private static Hook mxnetWaitAll() throws ReflectiveOperationException {
        if (ClassLoader.getSystemResource(MXNET_ARRAYS.replace('.', '/') + ".class") == null) {
            return null;
        }
        Class<?> type = Class.forName(MXNET_ARRAYS);
        Object singleton = type.getField("MODULE$").get(null);
        Method waitAll = type.getMethod("waitall");
        return unused -> waitAll.invoke(singleton);
    }
}
