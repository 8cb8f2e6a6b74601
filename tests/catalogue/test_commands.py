def test_list_shows_releases_and_probes(cli):
    everything = cli("list").stdout
    assert "2019 R2" in everything and "empty_ndarray" in everything
    detail = cli("list", "OpenVINO").stdout
    assert "l_openvino_toolkit_p_2018.3.343.tgz" in detail and "community build" in detail
    assert "empty_ndarray" not in detail


def test_list_as_json(cli):
    (torch,) = cli("list", "pytorch", "--json").json["packages"]
    assert torch["releases"][0]["version"] == "1.6.0"
    assert "vgg11_forward" in [probe["name"] for probe in torch["probes"]]


def test_list_suggests_the_nearest_package(cli):
    outcome = cli("list", "openvno")
    assert outcome.status == 2 and "openvino" in outcome.stderr


def test_init_writes_a_probe_that_runs(cli):
    assert cli("init").status == 0
    assert cli("check", "probe.py", "--json").json["verdict"] == "clean"


def test_init_never_overwrites(cli, write):
    mine = write("mine.py", "# mine")
    outcome = cli("init", "mine")
    assert outcome.status == 2 and "already there" in outcome.stderr
    assert mine.read_text() == "# mine"
