"""A package index on the loopback interface, with small packages made to order."""

import base64
import gzip
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import quote, unquote


class LocalIndex(ThreadingHTTPServer):
    """A file's bytes depend only on the arguments that made it, so a cached lock of it stays true."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.projects: dict[str, list[dict[str, Any]]] = {}
        self.files: dict[str, bytes] = {}
        self.credentials = ""  # "user:password", if it asks for them
        self.algorithm = "sha256"

    def add(
        self,
        name: str,
        version: str,
        code: str = "",
        needs: Sequence[str] = (),
        day: str = "",
        extras: Sequence[str] = (),
    ) -> None:
        module = name.replace("-", "_")
        info, requires = f"{module}-{version}.dist-info", "".join(f"Requires-Dist: {each}\n" for each in needs)
        requires += "".join(f"Provides-Extra: {each}\n" for each in extras)
        members = {
            f"{module}.py": f"VERSION = {version!r}\n{code}\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as wheel:
            for member, text in members.items():
                wheel.writestr(zipfile.ZipInfo(member), text)
        self._publish(name, f"{module}-{version}-py3-none-any.whl", content.getvalue(), day)

    def add_sdist(self, name: str, version: str, members: Mapping[str, str]) -> None:
        stem, content = f"{name.replace('-', '_')}-{version}", io.BytesIO()
        with tarfile.open(fileobj=content, mode="w") as archive:
            for member, text in members.items():
                entry = tarfile.TarInfo(f"{stem}/{member}")
                entry.size, entry.mtime = len(text.encode()), 1_700_000_000
                archive.addfile(entry, io.BytesIO(text.encode()))
        self._publish(name, f"{stem}.tar.gz", gzip.compress(content.getvalue(), mtime=0), "")

    def _publish(self, name: str, file: str, content: bytes, day: str) -> None:
        self.files[file] = content
        hashes = {self.algorithm: hashlib.new(self.algorithm, content).hexdigest()}
        url = f"{self.url.removesuffix('/simple')}/files/{quote(file)}"
        entry = {"filename": file, "url": url, "hashes": hashes, "size": len(content)}
        self.projects.setdefault(name, []).append(entry | ({"upload-time": f"{day}T12:00:00Z"} if day else {}))


class _Handler(BaseHTTPRequestHandler):
    server: LocalIndex

    def do_HEAD(self) -> bytes:
        name = unquote(self.path.strip("/").rpartition("/")[2])
        body, kind = self.server.files.get(name, b""), "application/zip"
        if (files := self.server.projects.get(name)) and "json" in self.headers.get("Accept", ""):
            body = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode()
            kind = "application/vnd.pypi.simple.v1+json"
        elif files:
            links = ((each["url"], *next(iter(each["hashes"].items())), each["filename"]) for each in files)
            body, kind = "".join('<a href="{}#{}={}">{}</a>'.format(*each) for each in links).encode(), "text/html"
        wanted = self.server.credentials and "Basic " + base64.b64encode(self.server.credentials.encode()).decode()
        is_refused = wanted and self.headers["Authorization"] != wanted
        body = b"" if is_refused else body
        self.send_response(401 if is_refused else 200 if body else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        return body

    def do_GET(self) -> None:
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def local_index() -> Iterator[LocalIndex]:
    with LocalIndex() as index:
        threading.Thread(target=index.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield index
        finally:
            index.shutdown()
