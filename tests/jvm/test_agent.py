"""The JVM agent under the real rule, on JDK 8 as the catalogue builds it."""

import sys
from pathlib import Path

import pytest

from matrix.catalogue.frameworks import find_package
from matrix.catalogue.model import Probe, Proof
from matrix.catalogue.rules import build_of, recipe_of
from matrix.environment.backends.choice import choose_backend
from matrix.environment.model import Launch, Limits
from matrix.locations import PROBES
from matrix.measure.link import Link, ProbeFailed
from matrix.measure.recorder import Recorder
from matrix.running.trial import EXACT_BOOKS, Trial
from matrix.samples import Counter, Samples
from matrix.verdict.rule import judge

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="environments are built on Linux only")

OWN = Path(__file__).parent / "probes"
NO_DEADLINE = 1e12
ROOM = 1 << 30


@pytest.fixture(scope="module")
def jdk():
    entry = find_package("openjdk").entries[0]
    with choose_backend("local", print).prepare(recipe_of(entry, "cpu", build_of(entry).python), print) as environment:
        yield environment


def launch(path, **variables):
    probe = Probe(name=path.stem, path=path, files=(path,), sha256="")
    return Launch(probe=probe, device="cpu", limits=Limits(), variables=EXACT_BOOKS | variables)


def measure(jdk, path, proof=None):
    return Trial(jdk, launch(path), "", proof, None, lambda _: None).run()


def record(jdk, path, batches=(), proof=None, **variables):
    """A few batches, with no verdict."""
    samples = Samples()
    with jdk.start(launch(path, **variables)) as process:
        recorder = Recorder(Link(process, Limits(), lambda: None), samples, NO_DEADLINE)
        ready = recorder.setup("cpu", "", proof)
        for steps in (0, *batches):
            recorder.advance(steps, ROOM)
        recorder.finish()
    return ready, samples


def failure_of(jdk, path, proof=None, **variables):
    with pytest.raises(ProbeFailed) as failed:
        record(jdk, path, [1], proof, **variables)
    return failed.value.failure


def test_native_memory_that_is_never_freed_is_a_leak(jdk):
    judgement = judge(measure(jdk, OWN / "native_leak.java"))
    assert judgement.verdict == "leak"
    assert [growth.counter for growth in judgement.growing] == [Counter.HEAP]
    assert judgement.bytes_per_step == pytest.approx(1024, rel=0.05)


def test_objects_that_are_kept_are_a_leak_of_the_java_heap_alone(jdk):
    judgement = judge(measure(jdk, OWN / "objects_kept.java"))
    assert judgement.verdict == "leak"
    assert [growth.counter for growth in judgement.growing] == [Counter.JAVA_HEAP]
    assert judgement.bytes_per_step == pytest.approx(16 + 24, rel=0.05)  # the object, and the list's node


def test_a_fast_leak_of_objects_is_judged_before_the_java_heap_is_full(jdk, write):
    source = (OWN / "objects_kept.java").read_text().replace("new Object()", "new byte[20000]")
    judgement = judge(measure(jdk, write("fast.java", source)))
    assert judgement.verdict == "leak"
    assert judgement.bytes_per_step == pytest.approx(20_000, rel=0.05)


def test_native_memory_that_waits_for_a_finalizer_is_deferred(jdk):
    judgement = judge(measure(jdk, PROBES / "openjdk" / "deflater_dropped.scala"))
    assert judgement.verdict == "deferred"
    assert judgement.bytes_per_step == pytest.approx(256 << 10, rel=0.1)


def test_native_memory_that_is_freed_at_once_is_clean(jdk):
    assert judge(measure(jdk, PROBES / "openjdk" / "deflater_ended.scala")).verdict == "clean"


def test_garbage_on_the_java_heap_moves_no_counter(jdk):
    trace = record(jdk, OWN / "garbage.clj", [1, 100, 1000, 30_000])[1].traces[0]
    assert max(trace.collected[2:]) < 4 << 10
    for counter in (Counter.HEAP, Counter.JAVA_HEAP):
        assert trace.counters[counter][-1] == pytest.approx(trace.counters[counter][1], abs=16 << 10)


def test_memory_that_sync_gives_back_is_a_backlog(jdk):
    judgement = judge(measure(jdk, OWN / "queued.java"))
    assert judgement.verdict == "backlog"
    assert judgement.bytes_per_step == pytest.approx(8192, rel=0.05)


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
