import json
import textwrap
import threading
import uuid
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.catalogue.specs import Recipe
from leakmatrix.environment.backends.choice import choose_backend
from leakmatrix.environment.interfaces import Launch, Limits

SETUP = b'{"do": "setup", "device": "cpu", "version": "", "proof": null}\n'


@pytest.fixture(params=["local", "docker"])
def backend(request):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    return choose_backend(request.param, print)


@pytest.fixture
def docker_backend(docker_engine):
    return choose_backend("docker", print)


@pytest.fixture(scope="session")
def six():
    return Recipe(name="six-1.16.0-py3.10", python="3.10", pypi=("six==1.16.0",))


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    """For tests that evict, clean or must download."""
    monkeypatch.setenv("LEAKMATRIX_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("LEAKMATRIX_DISK_BUDGET_GB", raising=False)
    return tmp_path / "cache"


@pytest.fixture
def running(write):
    """Starts the real agent on a probe whose setup has this body, and asks it to set up."""

    @contextmanager
    def start(environment, body, limits=Limits(), device="cpu", **launch):  # noqa: B008
        body = textwrap.indent(textwrap.dedent(body), "    ")
        probe = load_probe(
            str(write("probe.py", f"import json, os, sys\ndef setup(ctx):\n{body}\ndef step(s): pass\n"))
        )
        with environment.start(Launch(probe=probe, device=device, limits=limits, **launch)) as process:
            process.send(SETUP)
            yield process

    return start


@pytest.fixture
def evaluate(running):
    """The value of an expression inside the environment, after some statements."""

    def value(environment, expression, before="", **launch):
        body = f"{textwrap.dedent(before)}\nprint('VALUE' + json.dumps({expression})); sys.stdout.flush()"
        with running(environment, body, **launch) as process:
            reply = process.receive(120)
        assert b'"ready"' in reply, (reply, process.log())
        return json.loads(process.log().partition("VALUE")[2].splitlines()[0])

    return value


@pytest.fixture
def wheel(tmp_path):
    """Makes a wheel that no other test has, with a module and a command of its name."""

    def make(name="sample", needs=(), padding=0):
        path = tmp_path / f"{name}-1.0-py2.py3-none-any.whl"
        requires = "".join(f"Requires-Dist: {each}\n" for each in needs)
        files = {
            f"{name}.py": f"MARK = '{uuid.uuid4()}'\ndef main(): print('ran')\n" + "#" * padding,
            f"{name}-1.0.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}",
            f"{name}-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{name}-1.0.dist-info/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
        }
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, text in files.items():
                archive.writestr(member, text)
            archive.writestr(f"{name}-1.0.dist-info/RECORD", "".join(f"{member},,\n" for member in files))
        return path

    return make


@pytest.fixture
def server():
    """Serves `pages` on the loopback interface, and answers anything else with `status`."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            served.requests.append((self.path, self.headers["Authorization"]))
            self.send_response(200 if self.path in served.pages else served.status)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(served.pages.get(self.path, b""))))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(served.pages.get(self.path, b""))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.pages, served.requests, served.status = {}, [], 404
        served.address = f"127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=[0.05], daemon=True).start()
        yield served
        served.shutdown()
