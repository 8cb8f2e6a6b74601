import io
import json
import re
import subprocess
import uuid

import pytest

from tests.running.helpers import SMALL, running

# Each request keeps or loses so much that a few thousand decide.
APP = """
    import ctypes, os
    SPANS = {}

    def handle(path):
        if path.startswith("/keep"):
            SPANS[path] = bytes(1 << 20) + b"x"
        elif path == "/lose":
            ctypes.CDLL(None).malloc(500)
        elif path == "/die":
            os._exit(3)
        return 404 if path == "/absent" else 200

    def wsgi(environ, start_response):
        start_response(f"{handle(environ['PATH_INFO'])} Status", [("Content-Length", "2")])
        return [b"ok"]

    async def asgi(scope, receive, send):
        await send({"type": "http.response.start", "status": handle(scope["path"])})
        await send({"type": "http.response.body", "body": b"ok"})

    if __name__ == "__main__":
        from wsgiref.simple_server import make_server
        make_server("127.0.0.1", int(os.environ["PORT"]), wsgi).serve_forever()
"""
UVICORN = "python -m uvicorn app:asgi --port {port} --workers 2 --no-access-log --lifespan off"
GUNICORN = "gunicorn app:wsgi --bind 127.0.0.1:{port} --workers 2"
C_SERVER = r"""
    #include <arpa/inet.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>
    int main(int count, char **words) {
        struct sockaddr_in address = {AF_INET, htons(atoi(words[1])), {htonl(INADDR_LOOPBACK)}};
        int server = socket(AF_INET, SOCK_STREAM, 0);
        char request[4096], reply[] = "HTTP/1.0 200 OK\r\n\r\n";
        if (bind(server, (void *)&address, sizeof address) || listen(server, 8)) return 1;
        for (;;) {
            int client = accept(server, 0, 0);
            if (read(client, request, sizeof request) > 0) {
                memset(malloc(1 << 20), 1, 1 << 20);
                write(client, reply, strlen(reply));
            }
            close(client);
        }
    }
"""


@pytest.fixture
def service(write):
    write("app.py", APP)
    return lambda command, path, more="": write(
        "service.toml", f"command = '{command}'\n[[request]]\npath = '{path}'\n{more}"
    )


@pytest.mark.parametrize("command", [UVICORN, GUNICORN])
def test_memory_lost_in_any_worker_counts_once_for_each_request(cli, service, command):
    cell = cli("check", service(command, "/lose"), "--json").json
    assert (cell["verdict"], cell["evidence"]) == ("leak", "lost"), cell["reason"]
    assert cell["bytes_per_step"] == pytest.approx(512, rel=0.2)


@pytest.mark.parametrize("command", [UVICORN, GUNICORN])
@pytest.mark.slow
def test_the_holder_is_found_inside_the_workers(cli, service, command):
    cell = cli("check", service(command, "/keep/{n}"), "--json").json
    assert (cell["verdict"], cell["holder"]) == ("leak", "app.SPANS[...]"), cell["reason"]
    assert cell["bytes_per_step"] == pytest.approx(1 << 20, rel=0.05)


@pytest.mark.slow
def test_a_service_that_keeps_nothing_is_no_leak(cli, service):
    done = cli("check", service(GUNICORN, "/{n}"), "--json")
    assert done.status == 0, done.json["reason"]


def test_another_program_is_measured_from_outside(cli, service, write, program, tmp_path):
    subprocess.run([program("cc"), "-fno-builtin", write("server.c", C_SERVER), "-o", tmp_path / "server"], check=True)
    cell = cli("check", service("./server {port}", "/"), "--json", "--memory", "500M").json
    assert (cell["verdict"], cell["evidence"]) == ("growing", "trend"), cell["reason"]
    assert cell["bytes_per_step"] == pytest.approx(1 << 20, rel=0.05)


def test_a_service_runs_on_both_back_ends_and_its_secrets_stay_out(cli, service, backend):
    file = service("python app.py", "/lose", "headers = { Authorization = 'Bearer hunter2222' }")
    done = cli("run", SMALL, "--probe", file, "--backend", backend, "--json")
    assert [cell["evidence"] for cell in done.json["cells"]] == ["lost"], done.stdout
    assert "hunter2222" not in done.stdout


@pytest.mark.slow
def test_explain_gives_a_services_line(cli, service):
    done = cli("explain", "--probe", service(GUNICORN, "/lose"))
    assert "Your line: app.py:9" in done.stdout, done.stderr


@pytest.mark.parametrize(
    ("command", "path", "words"),
    [
        ("python app.py", "/absent", "request 1 gave status 404, not 2xx: GET /absent"),
        ("python app.py", "/die", "the server exited with status 3"),
        ("sleep MARKER", "/", "the server did not open its port within 3 s"),
        ("no-such-server {port}", "/", "cannot be started: no-such-server"),
    ],
)
def test_a_service_that_fails_is_an_error_that_says_how(cli, service, marker, command, path, words):
    cell = cli(
        "check", service(command.replace("MARKER", marker), path), "--json", "--budget", 3, "--include-source"
    ).json
    assert (cell["verdict"], words in cell["reason"]) == ("error", True), cell["reason"]
    assert not running(marker)


def test_an_images_own_code_wins_and_names_the_result(cli, write, tmp_path, docker_engine):
    write("noop.py", "def step(state): pass")
    (built,) = cli("run", SMALL, "--probe", "noop.py", "--backend", "docker", "--json").json["cells"]
    code = "import ctypes, os; handle = lambda: ctypes.CDLL(None).malloc(int(os.environ['SIZE']))"
    make = json.dumps(["sh", "-c", 'mkdir app && echo "$0" > app/__init__.py', code])
    dockerfile = f"FROM {built['environment']['image']}\nWORKDIR /srv\nENV SIZE=500\nRUN {make}\n"
    tag = f"leakmatrix-test:{uuid.uuid4().hex}"
    docker_engine.images.build(fileobj=io.BytesIO(dockerfile.encode()), tag=tag, network_mode="none", rm=True)
    for folder in ("app", "weights"):
        (tmp_path / folder).mkdir()
    write("app/__init__.py", "handle = lambda: None")
    write("weights/model", "weights")
    write("probe.py", "import app\nassert open('/models/model').read() == 'weights'\ndef step(state): app.handle()")
    try:
        done = cli("run", "--image", tag, "--probe", "probe.py", "--mount", "weights:/models")
    finally:
        docker_engine.images.remove(tag)
    assert re.search(rf"{tag} loses 5[12]\d B per step of probe", done.stdout), done.stderr


@pytest.fixture
def with_client(cli, write):
    def check(client):
        write("app.py", APP)
        write("client.py", "import sys, urllib.request\nurl = 'http://127.0.0.1:%s/' % sys.argv[1]\n" + client)
        service = write("service.toml", 'command = "python app.py"\nclient = "python client.py {port}"')
        return cli("check", service, "--json").json

    return check


def test_a_client_command_gives_a_rate_by_time(with_client):
    cell = with_client("while True: urllib.request.urlopen(url + 'lose').read()")
    assert (cell["verdict"], cell["evidence"], "per hour" in cell["reason"]) == ("leak", "lost", True), cell["reason"]


def test_a_clients_own_growth_is_not_the_services(with_client):
    cell = with_client("kept = []\nwhile True: kept.append(urllib.request.urlopen(url).read() * 5000)")
    assert cell["verdict"] in ("clean", "bounded"), cell["reason"]


@pytest.mark.parametrize(("client", "words"), [("sys.exit(4)", "the client exited with status 4"), ("", "stayed idle")])
def test_a_client_that_sends_no_work_is_an_error(with_client, client, words):
    cell = with_client(client or "import time; time.sleep(999)")
    assert (cell["verdict"], words in cell["reason"]) == ("error", True), cell["reason"]
