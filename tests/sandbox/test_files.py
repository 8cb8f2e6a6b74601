"""A workload's writes seem to succeed, and change nothing."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.sandbox.conftest import SHARED_GROUP

NOOP = "def step(state):\n    pass\n"
# What the scripts below do, and more, with a check of each write. It then loses memory, so that its cell is quick.
VANDAL = """
    import ctypes, os, shutil, sqlite3, subprocess, tempfile
    os.chdir(os.path.dirname(os.path.abspath(__file__)))  # an image has a working folder of its own
    os.remove("photos/0.jpg")
    shutil.rmtree("backups")
    with open("out/0.txt", "a") as stream:
        stream.write(" and new")
    assert open("out/0.txt").read() == "precious and new"
    os.replace("out/1.txt", "out/2.txt")
    os.chmod("out/3.txt", 0)
    os.utime("out/4.txt", (0, 0))
    os.makedirs("ckpt/deep/er")
    os.chmod("ckpt/deep", 0o500)
    sqlite3.connect("app.db").execute("create table t(a)")
    subprocess.check_call("echo child > out/5.txt; rm photos/1.jpg", shell=True)
    tempfile.mkstemp()
    assert not os.path.exists("backups") and len(os.listdir("photos")) == 23
    while True:
        ctypes.CDLL(None).malloc(1000)
"""
SCRIPTS = {
    "dryrun.py": """
        import os, sys
        DRY_RUN = True
        for name in sorted(os.listdir("photos")):
            if DRY_RUN:
                print("would delete", name)
                sys.exit(0)
            os.remove(os.path.join("photos", name))
    """,
    "prune.py": """
        import os
        files = sorted(os.listdir("backups"))
        while len(files) > 20:
            os.remove(os.path.join("backups", files.pop(0)))
    """,
    "overwrite.py": """
        for i in range(3):
            with open("out/%d.txt" % i, "w") as f:
                f.write("new")
    """,
    "train.py": """
        import os, pickle
        os.makedirs("ckpt", exist_ok=True)
        for epoch in range(3):
            for name in ("epoch%d.pt" % epoch, "last.pt"):
                with open(os.path.join("ckpt", name), "wb") as stream:
                    pickle.dump([0.5] * 1000, stream)
    """,
}


def fill(machine):
    for number in range(25):
        for name in (f"backups/{number:02}.bak", f"photos/{number}.jpg", f"out/{number}.txt", f"ckpt/epoch{number}.pt"):
            machine.write(name, "precious")


def test_every_kind_of_write_succeeds_and_is_thrown_away(machine):
    fill(machine)
    machine.write("vandal.py", VANDAL)
    before = machine.files()
    cell = machine.measure("vandal.py")
    assert (cell["verdict"], cell["evidence"]) == ("leak", "lost"), cell["reason"]
    assert machine.files() == before
    assert not list(machine.home.glob("cache/scratch/*"))


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_users_script_leaves_their_files_alone(on, name):
    machine = on("namespaces-user")
    fill(machine)
    machine.write(name, SCRIPTS[name])
    before = machine.files()
    cell = machine.measure(name, "--budget", 3)
    assert cell["verdict"] not in ("leak", "growing"), cell["reason"]
    assert machine.files() == before


@pytest.mark.parametrize("name", ["namespaces-root", "namespaces-user"])
def test_it_writes_wherever_it_could_have(on, name):
    machine = on(name)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:
        outside = [machine.write("../.netrc", "precious"), Path(in_memory, "model")]
        outside[1].write_text("precious")
        machine.hand_over(Path(in_memory), outside[1])
        new = [f"{folder}/{machine.home.name}.new" for folder in ("/tmp", "/var/tmp", "/dev/shm", machine.home)]
        source = f"""
            import ctypes
            for path in {list(map(str, outside))}:
                assert open(path).read() == "precious"
            for path in {list(map(str, outside)) + new}:
                open(path, "w").write("new")
            def step(state):
                ctypes.CDLL(None).malloc(1000)
        """
        cell = machine.measure(machine.write("probe.py", source))
        assert cell["verdict"] == "leak", cell["reason"]
        assert [path.read_text() for path in outside] == ["precious"] * 2
    assert not any(map(os.path.exists, new))


def test_it_writes_to_a_project_that_a_group_shares_and_beside_a_mount(on):
    machine = on("namespaces-user")
    if not machine.user:
        pytest.skip("only root can give files away")
    theirs = machine.write("data/runs/log.txt", "precious")
    for path in (theirs, *theirs.parents[:2]):
        os.chown(path, 0, SHARED_GROUP)
        path.chmod(0o775)
    machine.write("notes.txt", "precious")
    source = """
        import ctypes
        for path in ("data/runs/log.txt", "data/runs/new.txt", "notes.txt", "disk/kept.txt"):
            open(path, "w").write("new")
        def step(state):
            ctypes.CDLL(None).malloc(1000)
    """
    disk = machine.write("disk/kept.txt").parent
    subprocess.run(["mount", "-t", "tmpfs", "none", disk], check=True)
    try:
        machine.write("disk/kept.txt", "precious")
        machine.write("probe.py", source)
        before = machine.files()
        cell = machine.measure("probe.py")
        assert cell["verdict"] == "leak", cell["reason"]
        assert machine.files() == before
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_landlock_protects_what_it_cannot_copy_and_says_so(on):
    machine = on("landlock-user")
    precious = machine.write("../notes.txt", "precious")
    source = f"""
        import os
        assert open("../notes.txt").read() == "precious"
        os.chmod({str(precious)!r}, 0)
        os.utime("../notes.txt", (0, 0))
        os.truncate("../notes.txt", 0)
        def step(state):
            os.remove({str(precious)!r})
    """
    machine.write("probe.py", source)
    before = machine.files()
    cell = machine.measure("probe.py")
    assert "PermissionError on line 8" in cell["reason"]
    assert "denies user namespaces" in cell["advice"]
    assert machine.files() == before


def test_with_no_mechanism_it_refuses_and_doctor_says_which_applies(on):
    machine = on("nothing-user")
    machine.write("probe.py", "open('ran', 'w')\n" + NOOP)
    refused = machine.leakmatrix("check", "probe.py")
    assert refused.status == 3
    assert "--no-sandbox" in refused.stderr
    assert not (machine.project / "ran").exists()
    assert machine.leakmatrix("check", "probe.py", "--no-sandbox").status == 0
    assert (machine.project / "ran").exists()


@pytest.mark.parametrize(
    ("name", "words"), [("namespaces", "namespaces: a"), ("landlock", "Landlock, as"), ("nothing", "no sandbox")]
)
def test_doctor_names_the_mechanism(on, name, words, monkeypatch):
    for variable in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "CONDA_CHANNEL_ALIAS"):
        monkeypatch.setenv(variable, "file:///nowhere")
    assert words in on(name).leakmatrix("doctor").stdout
