"""One pytest test. A step sets up its function-scoped fixtures, runs it, and tears them down."""

import inspect
import json
import os
import re
import shutil
import sys

from ..channel import Refusal
from ..inside.object_graph import namespace
from .base import IN_IMAGE
from .installed_tests import locate
from .looping import LoopingWorkload, Stop

MYPY = False
if MYPY:
    from typing import Any, Iterator

MOST_LISTED = 5
# In a traceback, the error and the places. The rest quotes the test, which may be someone else's code.
SHAREABLE_LINE = re.compile(r"E |\S+:\d+: ")
OF_TESTS = re.compile(r"(^|\.)(_?pytest|conftest|tests?|test_\w+|__main__)(\.|$)")

# The project's own options may ask for other processes, for reports that keep every run, or for this very measurement.
OVERRIDDEN_OPTIONS = dict(
    dict.fromkeys(("xmlpath", "htmlpath", "report_log", "pastebin")),
    numprocesses=0,
    dist="no",
    leakmatrix=False,
    usepdb=False,
    trace=False,
    log_file=os.devnull,
)


class PytestTest(LoopingWorkload):
    noun = "test"

    def __init__(self, path, name, installed_as=""):
        # type: (str, str, str) -> None
        LoopingWorkload.__init__(self, path)
        self.name, self.installed_as = name, installed_as
        self.problem = None  # type: Refusal | None
        self.module = None  # type: Any
        self.fixtures = set()  # type: set[Any]

    def main(self):
        # type: () -> None
        site, path = locate(self.installed_as) if self.installed_as else ("", self.path)
        self.run_pytest([path + "::" + self.name], site)
        if self.is_stopping:
            raise Stop
        # Each release brings its own tests, so another may have this one.
        raise self.problem or Refusal("missing_api" if site else "raised", "pytest found no test named %s" % self.name)

    def run_pytest(self, paths, site, options=(), plugins=()):
        # type: (list[str], str, Any, Any) -> None
        """`site` is given for installed tests, which owe nothing to the current folder or to its settings."""
        pytest = __import__("pytest")
        scratch = os.environ["LEAKMATRIX_SCRATCH"]
        options = list(options) + [
            "-q",
            "--basetemp",
            scratch + "/pytest",
            "-o",
            "cache_dir=" + scratch + "/pytest-cache",
        ]
        options += ["--disable-warnings"]  # their summary quotes the test's code
        # From `pytest --leakmatrix`. Its paths decide which conftest.py files may add options, so they are kept.
        session = json.loads(os.environ.pop("LEAKMATRIX_PYTEST_SESSION", "{}"))
        forwarded = [word for word in session.get("arguments", ()) if word != "--"]
        os.chdir(session.get("folder", "."))
        sys.argv = ["pytest"] + (forwarded or paths)
        if site:
            os.chdir(scratch)
            options += ["-c", os.devnull, "--rootdir", site, "--confcutdir", site]
        else:
            sys.path.insert(0, os.getcwd())  # as `python -m pytest` does
        options += ["--import-mode=append", "-o", "pythonpath="] * IN_IMAGE
        pytest.main(forwarded + paths + options, plugins=[plugin(pytest, self, paths)] + list(plugins))

    def repeat(self, session):
        # type: (Any) -> None
        if len(session.items) > 1:
            names = ", ".join(item.nodeid.partition("::")[2] for item in session.items[:MOST_LISTED])
            self.problem = Refusal(
                "raised", "%s is %d tests; name one, such as %s" % (self.name, len(session.items), names)
            )
        if self.problem or not session.items:
            return
        item, records = session.items[0], None
        self.module = getattr(item, "module", None)
        try:
            while not self.problem and self.next_pass():
                run_once(item)
                records = records or Records(item, self.fixtures)
                records.forget()
        except Stop:
            pass

    def note(self, report):
        # type: (Any) -> None
        if self.problem or report.passed or (report.skipped and hasattr(report, "wasxfail") and report.when == "call"):
            return
        if report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else getattr(report, "wasxfail", "")
            self.problem = Refusal("unavailable", "the test is skipped here: %s" % reason)
            return
        lines = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
        message = (lines or report.longreprtext.strip().splitlines() or [""])[0]
        is_missing = message.startswith(("ImportError", "ModuleNotFoundError", "AttributeError"))
        log = "\n".join(filter(SHAREABLE_LINE.match, report.longreprtext.splitlines()))
        self.problem = Refusal("missing_api" if is_missing else "raised", message, log)

    def roots(self):
        # type: () -> list[tuple[str, Any]]
        """What the test only imports is named from the library that it belongs to."""
        modules = sorted(each for each in list(sys.modules.items()) if isinstance(each[1], type(sys)))
        others = [(name, module) for name, module in modules if module is not self.module and not OF_TESTS.search(name)]
        own = [(self.module.__name__, self.module)] if self.module else []
        return [(name, namespace(module)) for name, module in others + own]

    def teardown(self):
        # type: () -> None
        self.is_stopping = True
        self.run(0)


def run_once(item):
    # type: (Any) -> None
    is_method = inspect.ismethod(getattr(item, "obj", None))
    # With its parent as the next item, only function-scoped fixtures are torn down.
    item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
    if is_method:  # so that the next run gets an instance of its own, as every test does
        item._obj = None
        vars(item).pop("_instance", None)


class Records(object):
    """What pytest keeps of each run. It is cut back to what there was after the first."""

    def __init__(self, item, fixtures):
        # type: (Any, set[Any]) -> None
        config = item.config
        lists = [item._report_sections, item.user_properties, item.own_markers]
        # A wider fixture remembers each narrower one that used it.
        lists += [fixture._finalizers for fixture in fixtures]
        state = item.session._setupstate
        # So does the session or module that it belongs to. pytest 7 moved those lists.
        lists += state._finalizers.values() if hasattr(state, "_finalizers") else [x[0] for x in state.stack.values()]
        # Warnings are kept for any plugin that may register later.
        lists += [hook._call_history for hook in vars(config.hook).values() if getattr(hook, "_call_history", None)]
        self.lengths = [(each, len(each)) for each in lists]
        self.reporter = config.pluginmanager.getplugin("terminalreporter")
        self.folder = str(config.option.basetemp)
        self.first_files = set(self.files())

    def files(self):
        # type: () -> list[str]
        return os.listdir(self.folder) if os.path.isdir(self.folder) else []

    def forget(self):
        # type: () -> None
        for kept, length in self.lengths:
            del kept[length:]
        if self.reporter:
            self.reporter.stats.clear()
        for name in set(self.files()) - self.first_files:
            shutil.rmtree(os.path.join(self.folder, name), ignore_errors=True)


def plugin(pytest, test, paths):
    # type: (Any, PytestTest, list[str]) -> Any
    def load_initial_conftests(early_config):
        # type: (Any) -> Iterator[None]
        """pytest-cov starts this early, and its tracing would be measured with the test."""
        early_config.known_args_namespace.cov_source = []
        yield

    def cmdline_main(config):
        # type: (Any) -> Iterator[None]
        vars(config.option).update(OVERRIDDEN_OPTIONS)
        config.args = paths
        yield

    def runtestloop(session):
        # type: (Any) -> bool
        test.repeat(session)
        return True

    def runtest_protocol(item, nextitem):
        # type: (Any, Any) -> bool
        for report in sys.modules["_pytest.runner"].runtestprotocol(item, log=False, nextitem=nextitem):
            test.note(report)
        return True

    def runtest_logreport(report):
        # type: (Any) -> None
        """Only subtests report here, and the test around a failed one passes."""
        if report.failed:
            test.note(report)

    def collectreport(report):
        # type: (Any) -> None
        test.note(report)

    def fixture_setup(fixturedef):
        # type: (Any) -> None
        if fixturedef.scope != "function":
            test.fixtures.add(fixturedef)

    def internalerror(excrepr, excinfo):
        # type: (Any, Any) -> None
        test.problem = Refusal("raised", "pytest had an internal error: %s" % excinfo.exconly(), str(excrepr))

    hooks = {
        "pytest_internalerror": internalerror,
        "pytest_fixture_setup": pytest.hookimpl(tryfirst=True)(fixture_setup),
        "pytest_cmdline_main": pytest.hookimpl(hookwrapper=True)(cmdline_main),
        "pytest_runtestloop": pytest.hookimpl(tryfirst=True)(runtestloop),
        "pytest_runtest_protocol": pytest.hookimpl(tryfirst=True)(runtest_protocol),
        "pytest_load_initial_conftests": pytest.hookimpl(hookwrapper=True)(load_initial_conftests),
        "pytest_runtest_logreport": runtest_logreport,
        "pytest_collectreport": collectreport,
    }
    return type("Repeater", (object,), {name: staticmethod(hook) for name, hook in hooks.items()})()
