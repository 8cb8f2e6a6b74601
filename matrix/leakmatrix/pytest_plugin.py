"""`pytest --leakmatrix` fails the tests that leak. Without the flag, this plugin does nothing."""

import json
import os
import subprocess
import sys
from collections.abc import Generator
from typing import Any

import pytest

PROPERTY = "leakmatrix"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--leakmatrix", action="store_true", help="Repeat each test that passes, and fail it if it leaks.")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("leakmatrix"):
        config.pluginmanager.register(LeakCheck())


class LeakCheck:
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any]:
        report: pytest.TestReport = (yield).get_result()
        if report.when != "call" or not report.passed:
            return
        verdict, text = _check(item)
        report.user_properties.append((PROPERTY, f"{verdict}: {text}"))
        if verdict in ("leak", "growing"):
            report.outcome, report.longrepr = "failed", f"{verdict}: {text}"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        """A test that could not be judged still passes, so it must not pass for checked."""
        passed = terminalreporter.stats.get("passed", [])
        outcomes = {report.nodeid: str(dict(report.user_properties).get(PROPERTY)) for report in passed}
        unjudged = {
            name: text for name, text in outcomes.items() if text.startswith(("inconclusive", "error", "unavailable"))
        }
        terminalreporter.section("leakmatrix")
        terminalreporter.line(f"No leak: {len(outcomes) - len(unjudged)}. No answer: {len(unjudged)}.")
        for name, text in unjudged.items():
            terminalreporter.line(f"{name}: {text}")


def _check(item: pytest.Item) -> tuple[str, str]:
    """In a fresh process, so that no other test's memory counts."""
    folder = item.config.invocation_params.dir
    test = f"{os.path.relpath(item.path, folder)}::{item.nodeid.partition('::')[2]}"
    command = [sys.executable, "-P", "-m", "leakmatrix", "check", "--json", "--", test]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if not done.stdout:
        return "error", done.stderr.strip()
    cell = json.loads(done.stdout)
    return cell["verdict"], f"{cell['reason']} {cell['advice']}".strip()
