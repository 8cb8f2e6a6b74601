"""The JVM agent under the real rule, on JDK 8 as the catalogue builds it."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from leakmatrix.catalogue.frameworks import find_package
from leakmatrix.catalogue.rules import build_of, recipe_of
from leakmatrix.catalogue.specs import Probe, Proof
from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.interfaces import Launch, Limits
from leakmatrix.experiments import Advance
from leakmatrix.locations import PROBES
from leakmatrix.measure.link import ProbeFailed
from leakmatrix.measure.recorder import Recorder
from leakmatrix.measure.session import EXACT_STATISTICS, Session, Workload
from leakmatrix.samples import Counter, Samples
from leakmatrix.verdict.rule import judge

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="environments are built on Linux only")

OWN = Path(__file__).parent / "probes"
NO_DEADLINE = 1e12


@pytest.fixture(scope="module")
def jdk():
    entry = find_package("openjdk").entries[0]
    with choose_backend("local", print).prepare(recipe_of(entry, "cpu", build_of(entry).python), print) as environment:
        yield environment


def launch(path, **variables):
    probe = Probe(name=path.stem, path=path, files=(path,), sha256="")
    return Launch(probe=probe, device="cpu", limits=Limits(), variables=EXACT_STATISTICS | variables)


def measure(jdk, path, proof=None):
    return Session(Workload(launch(path), proof=proof), jdk, lambda _: None).step()


def record(jdk, path, batches=(), proof=None, **variables):
    """A few batches, with no verdict."""
    samples = Samples(memory_limit=Limits().memory)
    with Session(Workload(launch(path, **variables)), jdk, lambda _: None).start(NO_DEADLINE) as process:
        ready = process.setup("cpu", "", proof)
        recorder = Recorder(process, samples)
        for steps in (0, *batches):
            recorder.carry_out(Advance(steps=steps))
        recorder.finish()
    return ready, samples


def failure_of(jdk, path, proof=None, **variables):
    with pytest.raises(ProbeFailed) as failed:
        record(jdk, path, [1], proof, **variables)
    return failed.value.failure


@pytest.mark.slow
def test_native_memory_that_is_never_freed_keeps_growing(jdk):
    judgement = judge(measure(jdk, OWN / "native_leak.java"))
    assert judgement.verdict == "growing"
    assert [growth.counter for growth in judgement.growing] == [Counter.HEAP]
    assert judgement.bytes_per_step == pytest.approx(1024, rel=0.05)


def test_objects_that_are_kept_grow_the_java_heap_alone(jdk):
    judgement = judge(measure(jdk, OWN / "objects_kept.java"))
    assert judgement.verdict == "growing"
    assert [growth.counter for growth in judgement.growing] == [Counter.JAVA_HEAP]
    assert judgement.bytes_per_step == pytest.approx(16 + 24, rel=0.05)  # the object, and the list's node


@pytest.mark.slow
def test_a_fast_leak_of_objects_is_judged_before_the_java_heap_is_full(jdk, write):
    source = (OWN / "objects_kept.java").read_text().replace("new Object()", "new byte[20000]")
    judgement = judge(measure(jdk, write("fast.java", source)))
    assert judgement.verdict == "growing"
    assert judgement.bytes_per_step == pytest.approx(20_000, rel=0.05)


@pytest.mark.slow
def test_native_memory_that_waits_for_a_finalizer_is_deferred(jdk):
    judgement = judge(measure(jdk, PROBES / "openjdk" / "deflater_dropped.scala"))
    assert judgement.verdict == "deferred"
    assert judgement.bytes_per_step == pytest.approx(256 << 10, rel=0.1)


@pytest.mark.slow
def test_native_memory_that_is_freed_at_once_is_clean(jdk):
    judgement = judge(measure(jdk, PROBES / "openjdk" / "deflater_ended.scala"))
    assert judgement.verdict == "clean"
    assert judgement.floor_bytes_per_step < 4 * judgement.floors[Counter.HEAP]  # RSS would make it 256 times that


@pytest.mark.slow
def test_pages_that_are_written_outside_the_heap_are_counted(jdk, write):
    source = """
        import com.sun.jna.*;
        class Probe {
            static Object[] anonymous = {0L, 1L << 30, 3, 0x4022, -1, 0L};
            static Pointer arena = NativeLibrary.getProcess().getFunction("mmap").invokePointer(anonymous);
            static long used;
            static void step() { arena.setByte(used += 4096, (byte) 1); }
        }"""
    written = record(jdk, write("arena.java", source), [100, 1000])[1].traces[0].counters[Counter.PRIVATE]
    assert written[2] - written[1] == pytest.approx(1000 * 4096, rel=0.02)


@pytest.mark.slow
def test_garbage_on_the_java_heap_moves_no_counter(jdk):
    trace = record(jdk, OWN / "garbage.clj", [1, 100, 1000, 30_000])[1].traces[0]
    assert max(trace.collected[2:]) < 4 << 10
    for counter in (Counter.HEAP, Counter.JAVA_HEAP):
        assert trace.counters[counter][-1] == pytest.approx(trace.counters[counter][1], abs=16 << 10)


def test_memory_that_sync_gives_back_is_a_backlog(jdk):
    judgement = judge(measure(jdk, OWN / "queued.java"))
    assert judgement.verdict == "backlog"
    assert judgement.bytes_per_step == pytest.approx(8192, rel=0.05)


@pytest.mark.slow
def test_a_librarys_own_cleaner_gets_its_turn_and_its_warnings_are_counted(jdk):
    _, samples = record(jdk, OWN / "own_cleaner.java", [256, 256, 2048])
    trace = samples.traces[0]
    assert trace.collected[-1] == pytest.approx(2048 * 3 * 4096, rel=0.02)
    # The table of references does not grow with the batch.
    for counter in (Counter.HEAP, Counter.JAVA_HEAP):
        assert trace.counters[counter][-1] == pytest.approx(trace.counters[counter][-2], abs=16 << 10)
    assert samples.warnings == {
        "Tensor from Probe.crop(Probe.java:47)": 2 * trace.steps[-1],
        "Tensor from Probe.step(Probe.java:53)": trace.steps[-1],
    }


@pytest.mark.parametrize(
    ("proof", "version"),
    [
        (Proof(distribution="openjdk", version=""), "8.0.472"),
        (Proof(distribution="org.clojure:clojure", version="", module="clojure.core"), "1.9.0"),
    ],
)
def test_the_agent_reports_the_release_that_it_loaded(jdk, proof, version):
    assert record(jdk, OWN / "queued.java", proof=proof)[0].version == version


def test_another_release_than_the_one_asked_for_is_refused(jdk):
    proof = Proof(distribution="org.clojure:clojure", version="1.10.0")
    failure = measure(jdk, OWN / "queued.java", proof).failure
    assert failure.kind == "wrong_release"
    assert "1.9.0" in failure.reason


def test_a_class_from_another_jar_is_refused(jdk):
    proof = Proof(distribution="org.clojure:clojure", version="1.9.0", module="scala.Option")
    failure = failure_of(jdk, OWN / "queued.java", proof)
    assert failure.kind == "wrong_release"
    assert "scala-library" in failure.reason


@pytest.mark.parametrize(
    ("body", "kind", "reason"),
    [
        ("static void step() { nonsense(); }", "raised", "does not compile: case.java:1: error"),
        ("void step() {}", "raised", "defines no step"),
        ('static void step() { throw new Error("on purpose"); }', "raised", "java.lang.Error: on purpose"),
        ('static void step() throws Exception { Class.forName("Gone"); }', "missing_api", "Gone"),
        ('static { System.loadLibrary("absent"); } static void step() {}', "unavailable", "no absent in"),
        ("static void step() { System.exit(7); }", "died", "7"),
    ],
)
def test_a_failure_names_its_cause(jdk, write, body, kind, reason):
    failure = failure_of(jdk, write("case.java", f"class Probe {{ {body} }}"))
    assert failure.kind == kind
    assert reason in failure.reason


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("my probe.java", '// é\npublic class Probe { static void step() { System.out.println("{}"); } }'),
        ("my probe.scala", "// é\nobject Probe { def step(): Unit = () }"),
        ("my probe.clj", ";; é\n(defn step [_]) ; no line break at the end"),
    ],
)
def test_a_probe_saved_on_windows_runs(jdk, tmp_path, name, source):
    (tmp_path / name).write_text(source, encoding="utf-8-sig", newline="\r\n")
    assert record(jdk, tmp_path / name, [40])[1].traces[0].steps == [0, 40]


def test_a_library_that_takes_over_sigsegv_does_not_kill_the_jvm(jdk, write, program, tmp_path):
    """As MXNet's wheels do. The interpreter finds a null reference by that signal."""
    source = "#include <signal.h>\n#include <unistd.h>\n"
    source += "__attribute__((constructor)) static void take(void) { signal(SIGSEGV, _exit); }"
    subprocess.run([program("cc"), "-shared", "-fPIC", write("take.c", source), "-o", tmp_path / "take.so"], check=True)
    probe = f"""
        class Probe {{
            static {{ System.load("{tmp_path}/take.so"); }}
            static int[] none;
            static void step() {{ try {{ none[0]++; }} catch (NullPointerException expected) {{}} }}
        }}"""
    assert record(jdk, write("null.java", probe), [5])[1].traces[0].steps == [0, 5]


def test_slf4j_simple_wins_over_the_binding_that_mxnet_brings(jdk, write, tmp_path):
    binder = "org/slf4j/impl/StaticLoggerBinder.class"
    for name in ("slf4j-log4j12-1.7.25.jar", "slf4j-simple-1.7.7.jar"):
        with zipfile.ZipFile(tmp_path / name, "w") as jar:
            jar.writestr(binder, "")
    body = f'throw new Error("" + ClassLoader.getSystemResource("{binder}"));'
    probe = write("binder.java", f"class Probe {{ static void step() {{ {body} }} }}")
    assert "slf4j-simple" in failure_of(jdk, probe, CLASSPATH=f"{tmp_path}/*").reason


def test_a_class_path_of_your_own_needs_the_package_s_class_under_any_name(jdk, cli, write, tmp_path):
    probe = write("own.java", 'class Probe { static void step() { throw new Error("it ran"); } }')

    def cell():
        options = ["--class-path", f"{jdk.prefix}/jars/*:classes", "--tag", "1.3.1", "--probe", probe, "--json"]
        options.append("--include-source")
        return cli("run", "mxnet-scala==1.3.1", *options, env={"JAVA_HOME": str(jdk.prefix)}).json["cells"][0]

    (tmp_path / "classes/org/apache/mxnet").mkdir(parents=True)
    assert cell()["reason"] == "org.apache.mxnet.NDArray is not on the class path"
    (tmp_path / "classes/org/apache/mxnet/NDArray.class").touch()
    found = cell()
    assert "it ran" in found["reason"]
    assert (found["version"], found["build"]) == ("1.3.1", "built from source at tag 1.3.1")
    assert "--class-path CLASSPATH --tag 1.3.1" in found["command"]
