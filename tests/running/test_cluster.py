import json
import os
import signal

import psutil
import pytest
from distributed import Client, LocalCluster

from tests.running.helpers import LEAKY, NOOP, SMALL, eventually, running, start


@pytest.fixture
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1, "memory_limit": 0}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster, set_as_default=False) as client:
        yield cluster.scheduler_address, set(client.run(os.getpid).values())


@pytest.mark.slow
def test_a_cell_whose_worker_is_killed_is_measured_on_another(cli, write, tmp_path, cluster, marker):
    address, workers = cluster
    once = tmp_path / "once"
    write("helper.py", LEAKY)
    write("leaky.py", "from helper import step")
    # Both workers may start this probe at the same moment, and only one of them can make the folder.
    write("stalls.py", f"import os\nos.system('mkdir {once} && sleep {marker}')\n" + NOOP)
    arguments = ("run", "six==1.11.0", SMALL, "--probe", "stalls.py", "--probe", "leaky.py", "--backend", "local")
    arguments += ("--no-sandbox",)  # so that the folder outlasts its cell
    with start(tmp_path, *arguments, "--scheduler", address, "--json") as run:
        sleeper = eventually(lambda: running(marker))[0]
        (victim,) = workers & {parent.pid for parent in sleeper.parents()}
        psutil.Process(victim).send_signal(signal.SIGKILL)
        output, errors = run.communicate()
    assert run.returncode == 0, errors
    assert [cell["verdict"] for cell in json.loads(output)["cells"]] == ["clean", "leak"] * 2
    assert cli(*arguments, "--scheduler", address, "--resume").stderr.count("(reused)") == 4
