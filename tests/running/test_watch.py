import json
import subprocess
from pathlib import Path

import pytest
from leakmatrix.environment.backends.docker.base_image import present_base

from tests.running.helpers import running, start

SERVICE = Path(__file__).parents[2] / "benchmarks/cases/service.c"


@pytest.fixture
def service(tmp_path, program):
    subprocess.run([program("cc"), "-fno-builtin", SERVICE, "-o", tmp_path / "service"], check=True)
    return tmp_path / "service"


@pytest.mark.slow
def test_a_c_program_that_loses_memory_is_told_from_one_that_churns(tmp_path, service, marker):
    with subprocess.Popen([service, "churn"]) as churning:
        try:
            leak = start(
                tmp_path,
                "watch",
                "--json",
                "--limit",
                "1G",
                "--out",
                "out",
                "--",
                "sh",
                "-c",
                f"{service} leak {marker}; true",
            )
            churn = start(tmp_path, "watch", "--pid", churning.pid)
            cell, text = json.loads(leak.communicate()[0]), churn.communicate()[0]
            assert churning.poll() is None
        finally:
            churning.kill()
    assert (leak.returncode, cell["verdict"]) == (1, "leak")
    assert 0.3 < cell["bytes_per_hour"] / (1040 * 1000 * 3600) <= 1.05  # a busy machine sleeps for longer
    assert cell["seconds_to_limit"] == pytest.approx(3600 * 2**30 / cell["bytes_per_hour"], rel=0.05)
    assert not running(marker)
    assert (tmp_path / "out/index.html").exists()
    assert churn.returncode == 0
    assert "No lasting growth above" in text


def test_a_program_that_ends_at_once_gets_no_answer(cli):
    done = cli("watch", "--json", "--", "true")
    assert (done.status, done.json["verdict"]) == (125, "inconclusive")
    assert "The program ended" in done.json["reason"]


@pytest.mark.parametrize(
    "arguments", [[], ["--", "no-such-program"], ["--pid", "99999999"], ["--pid", "1", "--", "true"]]
)
def test_a_usage_error_is_refused(cli, arguments):
    assert cli("watch", *arguments).status == 2


@pytest.mark.slow
def test_a_container_is_watched_against_its_own_limit(cli, docker_engine, service):
    container = docker_engine.containers.run(
        present_base(docker_engine.api)[0],
        ["/service", "leak"],
        volumes=[f"{service}:/service:ro"],
        mem_limit="1g",
        network_mode="none",
        detach=True,
    )
    try:
        cell = cli("watch", "--container", container.name, "--json").json
        container.reload()
        assert container.status == "running"
    finally:
        container.remove(force=True)
    assert (cell["verdict"], cell["package"]) == ("leak", container.name)
    assert cell["seconds_to_limit"] == pytest.approx(3600 * 2**30 / cell["bytes_per_hour"], rel=0.05)
    assert cli("watch", "--container", container.name).status == 2
