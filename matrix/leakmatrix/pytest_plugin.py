"""`pytest --leakmatrix` fails the tests that leak or get no answer. Without the flag, this plugin does nothing."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest

EXEMPT = "no_leakmatrix"
OPTIONS_VARIABLE = "LEAKMATRIX_PYTEST_SESSION"  # read by `agent.workloads.pytest_test`
MOST_ERROR_LINES = 20


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("leakmatrix").addoption
    add("--leakmatrix", action="store_true", help="Afterwards, repeat each test that passed, and fail it if it leaks.")
    add("--leakmatrix-network", action="store_true", help="Let the repeated tests reach servers, such as a database.")
    add("--leakmatrix-no-sandbox", action="store_true", help="Let them reach servers and change your files.")
    add("--leakmatrix-allow", action="append", default=[], metavar="HOLDER", help="Accept growth in this object.")
    add("--leakmatrix-budget", type=float, metavar="SECONDS", help="Time for each test.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{EXEMPT}: --leakmatrix does not repeat this test")
    if config.getoption("leakmatrix"):
        config.pluginmanager.register(LeakCheck(config))


class LeakCheck:
    """Checks come after the last fixture is torn down. A repeated test sets up the same fixtures again, and beside the
    session it would take the session's database, ports and locks."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._variables = dict(os.environ)  # before any test has changed them
        self._passed: dict[str, pytest.TestReport] = {}
        self._failed: set[str] = set()
        self._counts: Counter[str] = Counter()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any]:
        """On the report, since with xdist only that reaches the process that checks."""
        report = (yield).get_result()
        report.leakmatrix_id = self._id_of(item)

    def _id_of(self, item: pytest.Item) -> str:
        """Not its node id, which plugins add to. Empty for one that is left out."""
        if not isinstance(item, pytest.Function) or item.get_closest_marker(EXEMPT):
            return ""
        names = [node.name for node in item.listchain() if isinstance(node, pytest.Class | pytest.Function)]
        return "::".join([os.path.relpath(item.path, self._config.invocation_params.dir), *names])

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failed.add(report.nodeid)
        elif report.when == "call" and report.passed and type(report) is pytest.TestReport:  # not a subtest's
            self._passed[report.nodeid] = report

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any]:
        was_stopped = (yield).excinfo
        if was_stopped or hasattr(self._config, "workerinput"):
            return
        passed = [report for name, report in self._passed.items() if name not in self._failed]
        reports = [report for report in passed if report.leakmatrix_id]
        self._counts["Left out"] = len(passed) - len(reports)
        if terminal := reports and self._config.pluginmanager.getplugin("terminalreporter"):
            terminal.write_line(f"\nleakmatrix: repeating the tests that passed ({len(reports):,})")
        option = self._config.option
        is_isolated = not (option.leakmatrix_network or option.leakmatrix_no_sandbox)
        pool = ThreadPoolExecutor((is_isolated and vars(option).get("numprocesses")) or 1)
        try:
            for report, (kind, text) in zip(reports, pool.map(self._check, reports), strict=True):
                self._counts[kind] += 1
                if text:
                    self._fail(report, text)
                if session.shouldfail:
                    break
        finally:
            pool.shutdown(cancel_futures=True)
        if not (reports or option.collectonly or session.testsfailed) and session.testscollected:
            session.shouldfail, session.testsfailed = "--leakmatrix had no test to check", 1

    def _check(self, report: pytest.TestReport) -> tuple[str, str]:
        """How it is counted, and why it fails if it does. In a fresh process, so that no other test's memory counts."""
        option, invocation = self._config.option, self._config.invocation_params
        flags = ["--network"] * option.leakmatrix_network + ["--no-sandbox"] * option.leakmatrix_no_sandbox
        flags += [f"--allow={holder}" for holder in option.leakmatrix_allow]
        flags += [f"--budget={option.leakmatrix_budget}"] * (option.leakmatrix_budget is not None)
        session = json.dumps({"folder": str(invocation.dir), "arguments": list(map(str, invocation.args))})
        done = subprocess.run(
            [sys.executable, "-P", "-m", "leakmatrix", "check", "--json", *flags, "--", report.leakmatrix_id],
            cwd=invocation.dir,
            env=self._variables | {OPTIONS_VARIABLE: session},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        cell = json.loads(done.stdout) if done.stdout else None
        text = f"{cell['verdict']}: {cell['reason']} {cell['advice']}".strip() if cell else ""
        if cell and done.returncode in (0, 1):
            return ("Leak", text) if done.returncode else ("No leak", "")
        advice = (
            "If it needs a server, add --leakmatrix-network. Where no sandbox can start, add --leakmatrix-no-sandbox. "
            f"If it cannot be repeated, mark it @pytest.mark.{EXEMPT}."
        )
        lines = ["leakmatrix has no answer for this test.", text, *done.stderr.splitlines()[-MOST_ERROR_LINES:], advice]
        return "No answer", "\n".join(filter(None, lines))

    def _fail(self, passed: pytest.TestReport, text: str) -> None:
        if terminal := self._config.pluginmanager.getplugin("terminalreporter"):
            terminal.stats["passed"] = [each for each in terminal.stats.get("passed", ()) if each is not passed]
        for when, outcome, why in (("call", "failed", text), ("teardown", "passed", None)):
            report = pytest.TestReport(passed.nodeid, passed.location, passed.keywords, outcome, why, when)  # type: ignore[arg-type]
            self._config.hook.pytest_runtest_logreport(report=report)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("leakmatrix")
        kinds = ("Leak", "No leak", "No answer", "Left out")
        terminalreporter.line(" ".join(f"{kind}: {self._counts[kind]:,}." for kind in kinds))
