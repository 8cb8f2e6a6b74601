"""Compiles the JVM agent and a Java, Scala or Clojure probe, and turns this process into the JVM that runs them."""

import glob
import io
import os
import re
import subprocess
import sys
import zipfile

from . import channel
from .failures import MAX_REASON_CHARACTERS
from .languages import LANGUAGES
from .paths import AGENT_FOLDER
from .process_setup import prepare_process

JVM_OPTIONS = [
    # A JIT compiler takes native memory for thousands of steps, which looks like a leak. Native code runs as fast.
    "-Xint",
    "-Dsun.reflect.inflationThreshold=2147483647",
    # A fixed heap that is all resident from the start moves no native counter.
    "-Xms512m",
    "-Xmx512m",
    "-Xmn128m",
    "-XX:+AlwaysPreTouch",
    # After a full collection the heap holds only what is strongly reachable.
    "-XX:+UseSerialGC",
    "-XX:MarkSweepAlwaysCompactCount=1",
    "-XX:SoftRefLRUPolicyMSPerMB=0",
    "-XX:MaxDirectMemorySize=1024g",  # the default is the size of the heap; the run has a limit of its own
    "-XX:-UsePerfData",
    "-Dfile.encoding=UTF-8",
    "-Dmxnet.traceLeakedObjects=true",
]
AGENT_NEEDS = {
    "net.java.dev.jna:jna": "com/sun/jna/Native.class",
    "com.google.code.gson:gson": "com/google/gson/Gson.class",
}
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


class DoesNotCompile(Exception):
    pass


def launch(probe_path, requests_fd, replies_fd):
    # type: (str, int, int) -> None
    """Returns only after replying that it cannot."""
    try:
        command = prepare(probe_path, os.environ["LEAKMATRIX_SCRATCH"])
    except channel.Refusal as refusal:
        channel.reply(replies_fd, "failed", kind=refusal.kind, reason=refusal.args[0])
    except DoesNotCompile as error:
        log = error.args[0]
        first = next((line for line in log.splitlines() if "error" in line), "")
        reason = "the probe does not compile: " + first[:MAX_REASON_CHARACTERS]
        channel.reply(replies_fd, "failed", kind="raised", reason=reason, log=log[:8192])
    else:
        prepare_process()
        # A thread's arena stays mapped when it shrinks, so freed memory would show as a growing mapping.
        variables = dict(os.environ, MALLOC_ARENA_MAX="1")
        variables["LD_PRELOAD"] = " ".join(signal_chaining(command[0]) + variables.get("LD_PRELOAD", "").split())
        os.execve(command[0], command + [str(requests_fd), str(replies_fd)], variables)


def prepare(probe_path, scratch):
    # type: (str, str) -> list[str]
    suffix = os.path.splitext(probe_path)[1]
    java, javac = find_jdk()
    entries = class_path()
    require(entries, dict(AGENT_NEEDS, **LANGUAGES[suffix].jars))
    classes = os.path.join(scratch, "classes")
    os.mkdir(classes)
    path = os.pathsep.join([classes] + entries)
    source = copy_source(probe_path, classes)

    # The compilers get processes of their own, so that nothing of theirs is left in the measured one.
    options = ["-nowarn", "-encoding", "UTF-8", "-classpath", path, "-d", classes]
    sources = glob.glob(os.path.join(AGENT_FOLDER, "jvm", "*.java")) + ([source] if suffix == ".java" else [])
    compilers = [[javac, "-proc:none"] + ["-J" + option for option in QUICK_START] + options + sources]
    if suffix == ".scala":
        compilers.append([java] + QUICK_START + ["-cp", path, "scala.tools.nsc.Main"] + options + [source])
    for command in compilers:
        compiler = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = compiler.communicate()[0].decode("utf-8", "replace")
        if compiler.returncode:
            raise DoesNotCompile(output.replace(source, os.path.basename(probe_path)))

    in_scratch = ["-Djava.io.tmpdir=" + scratch, "-Djna.tmpdir=" + scratch, "-XX:ErrorFile=%s/crash.log" % scratch]
    return [java] + JVM_OPTIONS + in_scratch + ["-cp", path, "leakmatrix.Agent", source]


def find_jdk():
    # type: () -> tuple[str, str]
    homes = [os.path.join(home, "bin") for home in (sys.prefix, os.environ.get("JAVA_HOME")) if home]
    for folder in homes + os.environ.get("PATH", "").split(os.pathsep):
        java, javac = os.path.join(folder, "java"), os.path.join(folder, "javac")
        if os.access(java, os.X_OK) and os.access(javac, os.X_OK):
            return java, javac
    raise channel.Refusal("unavailable", "no JDK in this environment, in JAVA_HOME or on the PATH")


def signal_chaining(java):
    # type: (str) -> list[str]
    """The JVM uses SIGSEGV in its normal work. libjsig keeps a native library, such as MXNet's, from taking it over."""
    home = os.path.dirname(os.path.dirname(os.path.realpath(java)))
    places = (os.path.join(home, folder, "libjsig.so") for folder in ("lib", "lib/*", "jre/lib/*"))
    return [found for place in places for found in glob.glob(place)][:1]


def class_path():
    # type: () -> list[str]
    """The environment's jars, then the user's. Scala's compiler needs the wildcards expanded."""
    entries = []
    for entry in [os.path.join(sys.prefix, "jars", "*")] + os.environ.get("CLASSPATH", "").split(os.pathsep):
        if os.path.basename(entry) == "*":
            folder = os.path.dirname(entry) or "."
            names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
            entries += [os.path.join(folder, name) for name in names if name.lower().endswith(".jar")]
        elif entry:
            entries.append(entry)
    # slf4j takes the first binding that it finds, and MXNet brings one whose output has no place to go.
    return sorted(entries, key=lambda entry: "slf4j-simple" not in os.path.basename(entry))


def require(entries, needs):
    # type: (list[str], dict[str, str]) -> None
    members = set()
    for entry in filter(zipfile.is_zipfile, entries):
        with zipfile.ZipFile(entry) as jar:
            members.update(jar.namelist())
    missing = sorted(name for name, member in needs.items() if member not in members)
    if missing:
        reason = "a JVM probe needs jars that are not in this environment or on CLASSPATH: " + ", ".join(missing)
        raise channel.Refusal("unavailable", reason)


def copy_source(probe_path, folder):
    # type: (str, str) -> str
    """Without a byte order mark, which none of the three compilers takes, and under the name that javac wants."""
    with io.open(probe_path, encoding="utf-8-sig") as stream:
        text = stream.read()
    copy = os.path.join(folder, re.sub(r"(?s).*\.java$", "Probe.java", os.path.basename(probe_path)))
    if copy.endswith(".clj"):
        # A namespace for a file that names none. Loading gives the last form's value: where to look for `step`.
        text = "(ns probe) " + text + "\n*ns*\n"
    with io.open(copy, "w", encoding="utf-8") as stream:
        stream.write(text)
    return copy
