"""A package index on the loopback interface, with small packages made to order."""

import hashlib
import io
import json
import threading
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import quote, unquote


class LocalIndex(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.projects: dict[str, list[dict[str, Any]]] = {}
        self.files: dict[str, bytes] = {}

    def add(self, name: str, version: str, code: str = "", needs: Sequence[str] = (), day: str = "") -> None:
        """The wheel's bytes depend only on the arguments, so a cached lock of it stays true."""
        module = name.replace("-", "_")
        info, requires = f"{module}-{version}.dist-info", "".join(f"Requires-Dist: {each}\n" for each in needs)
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
        file = f"{module}-{version}-py3-none-any.whl"
        self.files[file] = content.getvalue()
        hashes = {"sha256": hashlib.sha256(self.files[file]).hexdigest()}
        entry = {"filename": file, "url": f"/files/{quote(file)}", "hashes": hashes, "size": len(self.files[file])}
        self.projects.setdefault(name, []).append(entry | ({"upload-time": f"{day}T12:00:00Z"} if day else {}))


class _Handler(BaseHTTPRequestHandler):
    server: LocalIndex

    def do_HEAD(self) -> bytes:
        name = unquote(self.path.strip("/").rpartition("/")[2])
        body = self.server.files.get(name, b"")
        if files := self.server.projects.get(name):
            body = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode()
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json" if files else "application/zip")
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
