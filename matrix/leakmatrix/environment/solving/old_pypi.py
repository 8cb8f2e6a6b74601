"""Solving for Pythons that uv does not know, with the pip inside the environment."""

import html
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pypi_simple
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.cache.entries import scratch
from leakmatrix.environment.network import DownloadFailed
from leakmatrix.environment.solving.installers import run_pip
from leakmatrix.environment.solving.lock import Pins, file_sha256
from leakmatrix.environment.solving.pypi import BUILD_TOOLS, exactly_pinned, installed_versions
from leakmatrix.environment.solving.sdists import needs_compiler, no_wheel
from leakmatrix.errors import LeakmatrixError
from leakmatrix.plan.index_address import with_credentials
from leakmatrix.plan.pypi import offered_files


def solve(recipe: Recipe, prefix: Path) -> Pins:
    left_out = installed_versions(prefix).keys() | map(canonicalize_name, recipe.pypi_without)
    pinned = exactly_pinned(recipe)
    with scratch() as folder:
        files = _download(recipe, prefix, pinned, folder / "dated")
        compiled = {name for (name, _), path in files.items() if path.suffix != ".whl" and needs_compiler(path)}
        if compiled & pinned:
            raise no_wheel(min(compiled & pinned), recipe.python)
        if compiled - left_out and recipe.as_of:
            # Linux wheels were rare then (subprocess32, which matplotlib needs, had none), so these may be newer.
            files = _download(recipe, prefix, pinned | compiled, folder / "relaxed")
        return {
            f"{name}=={number}": file_sha256(path) for (name, number), path in files.items() if name not in left_out
        }


def _download(recipe: Recipe, prefix: Path, any_date: set[str], folder: Path) -> dict[tuple[str, Version], Path]:
    with _index_as_of(recipe.as_of, any_date | set(BUILD_TOOLS)) as index:
        options = ["--dest", str(folder), "--prefer-binary", "--index-url", index]
        run_pip(
            prefix / "bin" / "python", "download", [*options, "--", *recipe.pypi, *recipe.wheel_files], folder.parent
        )
    return {_identity(path): path for path in folder.iterdir()}


def _identity(path: Path) -> tuple[str, Version]:
    if path.suffix == ".whl":
        return parse_wheel_filename(path.name)[:2]
    return parse_sdist_filename(path.name.replace(".tar.bz2", ".tar.gz"))


@contextmanager
def _index_as_of(day: str, exempt: set[str]) -> Iterator[str]:
    """That pip knows no dates, and takes an index's error for a missing package. So it asks the index through us."""
    failures: list[DownloadFailed] = []

    class Pages(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            name = canonicalize_name(self.path.strip("/"))
            try:
                page = _page(name, "" if name in exempt else day)
            except DownloadFailed as failure:
                failures.append(failure)
                page = ""
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(page.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Pages) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
            if failures:
                raise failures[0]


def _page(name: str, day: str) -> str:
    try:
        files = offered_files(name)
    except LeakmatrixError as error:
        raise DownloadFailed(f"the list of {name}'s files", str(error)) from error
    return "\n".join(
        _link(file) for file in files if not (day and file.upload_time) or str(file.upload_time)[:10] <= day
    )


def _link(file: pypi_simple.DistributionPackage) -> str:
    attributes = {
        "href": with_credentials(file.url) + (f"#sha256={file.digests['sha256']}" if "sha256" in file.digests else ""),
        "data-requires-python": file.requires_python,
        "data-yanked": "yanked" if file.is_yanked else None,
    }
    given = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items() if value)
    return f"<a {given}>{html.escape(file.filename)}</a>"
