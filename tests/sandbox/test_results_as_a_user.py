"""The checks of tests/harm hold for an ordinary user too."""

from tests.harm.test_gates import DECLINES
from tests.harm.test_secrets import ECHOING_SERVER, IN_ERROR, SERVICE, VARIABLES


def test_no_secret_no_lost_readme_and_no_blind_pass(on, monkeypatch):
    machine = on("namespaces-user")
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)
    workloads = {"tells.py": IN_ERROR, "shop.toml": SERVICE, "no.py": DECLINES}
    for name, text in (workloads | {"app.py": ECHOING_SERVER, "data.txt": "CANARYdata", "README.md": "Mine."}).items():
        machine.write(name, text)
    gate = ("run", "--python", machine.python, "--fail-on", "leak", "--out", "out", "--probe")
    assert [machine.leakmatrix(*gate, name).status for name in workloads] == [125, 125, 125]
    assert len(list(machine.project.glob("out/cells/*"))) == len(workloads)
    assert not [path for path in machine.project.glob("out/**/*") if path.is_file() and b"CANARY" in path.read_bytes()]
    assert machine.leakmatrix("explain", "--probe", "no.py", "--markdown", "README.md").status == 2
    assert (machine.project / "README.md").read_text() == "Mine."
