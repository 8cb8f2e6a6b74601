"""Thin sessions over the package. Arguments after `--` go to the command."""

import hashlib
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.sessions = ["lint", "tests"]
nox.options.reuse_venv = "yes"
nox.options.default_venv_backend = "uv|virtualenv"

PYPROJECT = Path(__file__).with_name("pyproject.toml")


def install(session: nox.Session, *groups: str) -> None:
    """Installs the checkout, unless this environment already has it: a rerun should take seconds."""
    # Many images set this, and uv compiles nothing when it installs: each start would compile pandas again.
    session.env["PYTHONDONTWRITEBYTECODE"] = None
    stamp = Path(session.virtualenv.location) / "installed"
    wanted = hashlib.sha256(PYPROJECT.read_bytes() + bytes(PYPROJECT)).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        session.install("-e", ".", *nox.project.dependency_groups(nox.project.load_toml(PYPROJECT), *groups))
        stamp.write_text(wanted)


@nox.session
def matrix(session: nox.Session) -> None:
    """Probe releases and draw the matrix."""
    install(session)
    session.run("leakmatrix", "run", *session.posargs)


@nox.session
def bisect(session: nox.Session) -> None:
    """Find the release that broke it and the one that fixed it."""
    install(session)
    session.run("leakmatrix", "bisect", *session.posargs)


@nox.session
def hunt(session: nox.Session) -> None:
    """Screen a test suite, or a framework's operators, for leaks."""
    install(session)
    session.run("leakmatrix", "hunt", *session.posargs)


@nox.session
def report(session: nox.Session) -> None:
    """Redraw the published site from its results, measuring nothing."""
    install(session)
    session.run("leakmatrix", "report", *(session.posargs or ["reports/results", "--out", "reports/site"]))


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, four at a time: most of them step or wait for a set time, however busy the machine is."""
    install(session, "test")
    session.run("pytest", "--numprocesses=4", "--dist=worksteal", *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff on all code, and mypy and import-linter on the source."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def bench(session: nox.Session) -> None:
    """Measure accuracy and speed. Name benchmarks after `--` to run only those."""
    install(session, "bench")
    session.run("python", "-m", "benchmarks", *session.posargs)
