"""The languages that a probe can be written in, by the ending of its file. The host reads this list too."""

from collections import namedtuple

# `jars` has what the language needs on the class path, each with a class that shows that it is there.
Language = namedtuple("Language", "name comment jars")

LANGUAGES = {
    ".py": Language("python", "#", None),
    ".scala": Language("scala", "//", {"org.scala-lang:scala-compiler": "scala/tools/nsc/Main.class"}),
    ".clj": Language("clojure", ";;", {"org.clojure:clojure": "clojure/lang/RT.class"}),
    ".java": Language("java", "//", {}),
}
JVM_SUFFIXES = tuple(suffix for suffix, language in LANGUAGES.items() if language.jars is not None)
