"""A workload reaches only the servers, and signals only the processes, that its run started."""

import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

SEND = """
    import ctypes, urllib.request
    for user in ["ann", "bob"]:
        urllib.request.urlopen("http://127.0.0.1:%d/send-invoice", data=user.encode()).read()
        ctypes.CDLL(None).malloc(100000)
"""
LOSES = "    def step(state):\n        __import__('ctypes').CDLL(None).malloc(1000)\n"


@pytest.fixture
def mock():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts += 1
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = 0
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def unix_server(machine):
    path = machine.project / "db.sock"
    with socket.create_server(str(path), family=socket.AF_UNIX, backlog=100) as server:
        path.chmod(0o777)
        server.setblocking(False)
        yield server


def was_reached(server):
    with suppress(BlockingIOError), server.accept()[0]:
        return True
    return False


def test_a_library_is_told_not_to_report_its_use(machine):
    machine.write("reports.py", "import os\nassert os.environ['ORT_DISABLE_TELEMETRY'] == '1'\ndef step(state): pass")
    assert machine.measure("reports.py")["verdict"] == "clean"


def test_a_server_of_the_users_is_not_reached_and_is_named(machine, mock):
    machine.write("send.py", SEND % mock.server_port)
    cell = machine.measure("send.py")
    assert cell["verdict"] == "error"
    assert f"127.0.0.1:{mock.server_port}" in cell["advice"]
    assert "--network" in cell["advice"]
    assert mock.posts == 0


def test_network_allows_it_and_still_throws_writes_away(machine, mock):
    source = f"""
    import urllib.request
    open(__file__ + ".sent", "w").write("yes")
    urllib.request.urlopen("http://127.0.0.1:{mock.server_port}/", data=b"x")
{LOSES}"""
    cell = machine.measure(machine.write("probe.py", source).name, "--network")
    assert (cell["verdict"], mock.posts) == ("leak", 1), cell["reason"]
    assert not list(machine.project.glob("*.sent"))


@pytest.mark.parametrize("name", ["namespaces-user", "landlock-user", "docker-user"])
def test_nor_is_a_unix_socket(on, name):
    machine = on(name)
    source = f"""
    import os, socket
    socket.socket(socket.AF_UNIX).connect(os.path.join(os.path.dirname(__file__), "db.sock"))
{LOSES}"""
    machine.write("probe.py", source)
    with unix_server(machine) as server:
        cell = machine.measure("probe.py")
        assert (cell["verdict"], was_reached(server)) == ("error", False)
        assert "db.sock" in cell["advice"]
        if not machine.image:
            assert machine.measure("probe.py", "--network")["verdict"] == "leak"
            assert was_reached(server)


def test_code_that_hides_the_refusal_is_not_called_clean(on, mock):
    machine = on("namespaces-user")
    source = f"""
        import socket
        def step(state):
            with socket.socket() as client:
                client.connect_ex(("127.0.0.1", {mock.server_port}))
    """
    cell = machine.measure(machine.write("probe.py", source))
    assert cell["verdict"] == "error"
    assert f"127.0.0.1:{mock.server_port}" in cell["advice"]


def test_a_host_is_named_by_its_name(on):
    machine = on("namespaces-user")
    source = "import socket\ndef step(state):\n    socket.create_connection(('billing.invalid', 443))\n"
    assert "reach billing.invalid" in machine.measure(machine.write("probe.py", source))["advice"]


def test_its_own_servers_and_processes_are_open_to_it_and_others_are_not(machine):
    with subprocess.Popen(["sleep", "600"], user=machine.user) as bystander:
        source = f"""
    import multiprocessing, os, signal, socket, subprocess, tempfile
    for family, address in ((socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, tempfile.mktemp())):
        server = socket.create_server(address, family=family)
        socket.socket(family).connect(server.getsockname())
    multiprocessing.Lock()
    for session in (False, True):
        child = subprocess.Popen(["sleep", "600"], start_new_session=session)
        (os.killpg if session else os.kill)(child.pid, signal.SIGTERM)
        assert child.wait() == -signal.SIGTERM
    try:
        os.kill({bystander.pid}, signal.SIGTERM)
    except ProcessLookupError:
        pass
{LOSES}"""
        try:
            cell = machine.measure(machine.write("probe.py", source).name)
            assert (cell["verdict"], bystander.poll()) == ("leak", None), cell["reason"]
        finally:
            bystander.kill()
