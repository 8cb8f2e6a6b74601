import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from leakmatrix.plan.cells import Request
from leakmatrix.plan.planner import plan


class Index(ThreadingHTTPServer):
    """A package index that serves what a test gives it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.projects = {}
        self.requests = []
        self.status = 200

    def add(self, name, version, *tags, date="2024-06-01", **more):
        """With no tags, a source distribution."""
        stem = f"{name.replace('-', '_')}-{version}"
        for file in [f"{stem}-{tag}.whl" for tag in tags] or [f"{stem}.tar.gz"]:
            entry = {"filename": file, "url": file, "hashes": {}, "upload-time": f"{date}T12:00:00Z"}
            self.projects.setdefault(name, []).append(entry | {key.replace("_", "-"): more[key] for key in more})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.strip("/").rpartition("/")[2]
        self.server.requests.append(name)
        files = self.server.projects.get(name)
        self.send_response(self.server.status if files else 404)
        self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
        self.end_headers()
        self.wfile.write(json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def index(monkeypatch, tmp_path):
    with Index() as server:
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        monkeypatch.setenv("UV_DEFAULT_INDEX", f"http://user:hunter2@127.0.0.1:{server.server_port}/simple")
        monkeypatch.setenv("LEAKMATRIX_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


@pytest.fixture
def cells(write):
    """Plans a probe of the user's own on these targets."""
    probe = str(write("mine.py", "def step(state): pass"))
    return lambda *targets, **more: plan(Request(targets=targets, **{"probes": (probe,), **more}))
