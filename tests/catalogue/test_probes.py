import codecs
import os
import subprocess
import sys

import pytest
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.catalogue.tables import MAX_FILE_BYTES
from leakmatrix.errors import UsageError

DECLARED = '''\
# -*- coding: utf-8 -*-
# /// script
# requires-python = "==2.7.*"
# dependencies = ["Pillow >= 5", "GluonCV==0.3.0"]  # comments are fine
#
# [tool.leakmatrix]
# devices = ["cuda"]
# budget = 30
# operation = "café served"
# ///
"""Serves one request.

And more.
"""
print "only Python 2 parses this", 0777, `1`
'''


def refusal(path):
    with pytest.raises(UsageError) as caught:
        load_probe(str(path))
    return f"{caught.value} {caught.value.advice}"


@pytest.mark.parametrize("start", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
def test_declarations_are_read_however_the_file_was_saved(tmp_path, start, line_end):
    path = tmp_path / "my probe.py"
    path.write_bytes(start + DECLARED.replace("\n", line_end).encode())
    probe = load_probe(str(path))
    assert probe.name == "my probe"
    assert probe.summary == "Serves one request."
    assert probe.requirements == ("gluoncv==0.3.0", "pillow>=5")
    assert (probe.devices, probe.budget, probe.requires_python) == (("cuda",), 30, "==2.7.*")
    assert probe.operation == "café served"
    assert not probe.catalogued


@pytest.mark.parametrize(("name", "mark"), [("a.scala", "//"), ("a.clj", ";;")])
def test_jvm_probes_declare_behind_their_own_comments(write, name, mark):
    lines = ["Fits a model.", "/// script", "[tool.leakmatrix]", "budget = 5", "///"]
    probe = load_probe(str(write(name, "".join(f"{mark} {line}\n" for line in lines))))
    assert (probe.summary, probe.budget) == ("Fits a model.", 5)


def test_a_probe_is_not_run(write, tmp_path):
    load_probe(str(write("a.py", f"open({str(tmp_path / 'ran')!r}, 'w')")))
    assert not (tmp_path / "ran").exists()


def test_files_beside_it_are_found_through_each_other(write, tmp_path):
    (tmp_path / "kit").mkdir()
    path = write(
        "a.py", "import os, first as one  # import unused\ndef setup(ctx):\n    from kit import (\n  net,\n)\n"
    )
    write("first.py", "try: import second\nexcept ImportError, error: pass\n")
    write("second.py", "import first, a")
    write("kit/__init__.py", "")
    write("kit/net.py", "from . import layers\nfrom ... import outside")
    write("kit/layers.py", "")
    write("unused.py", "")
    files = [str(file.relative_to(tmp_path)) for file in load_probe(str(path)).files]
    assert files == ["a.py", "first.py", "kit/__init__.py", "kit/layers.py", "kit/net.py", "second.py"]


def test_the_hash_follows_what_is_imported_and_not_the_folder(write, tmp_path):
    (tmp_path / "copy").mkdir()
    for folder in ("", "copy/"):
        write(f"{folder}a.py", "import helper")
        write(f"{folder}helper.py", "SIZE = 1")
    original = load_probe(str(tmp_path / "a.py")).sha256
    assert load_probe(str(tmp_path / "copy/a.py")).sha256 == original
    write("helper.py", "SIZE = 2")
    assert load_probe(str(tmp_path / "a.py")).sha256 != original


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("[tool.leakmatrix]\nbudgt = 3", "Did you mean budget?"),
        ("dependences = []", "Did you mean dependencies?"),
        ("budget = 3", "belongs under [tool.leakmatrix]"),
        ("[tool.leakmatrix]\nrequirements = []", "belong in 'dependencies'"),
        ("[tool.leakmatrix]\nbudget = nan", "budget"),
        ("[tool.leakmatrix]\nbudget = -1", "budget"),
        ("[tool.leakmatrix]\ndevices = ['tpu']", "tpu"),
        ("[tool.leakmatrix]\nupstream = ['javascript:alert(1)']", "upstream"),
        ("dependencies = ['--index-url=x']", "is not a requirement"),
        ("requires-python = 'three'", "not a version specifier"),
        ("\ndependencies = oops", "line 3"),
    ],
)
def test_a_wrong_declaration_is_explained(write, block, message):
    path = write("a.py", "".join(f"# {line}\n" for line in ["/// script", *block.split("\n"), "///"]))
    assert message in refusal(path)


def test_files_that_cannot_be_probes_are_refused(write, tmp_path):
    assert "not closed" in refusal(write("open.py", "# /// script\nimport os\n"))
    assert "limit" in refusal(write("big.py", "#" * (MAX_FILE_BYTES + 1)))
    assert "not a probe" in refusal(write("notes.txt", ""))
    assert "not a probe" in refusal(tmp_path)
    (tmp_path / "wide.py").write_text("def step(state): pass", encoding="utf-16")
    assert "UTF-8" in refusal(tmp_path / "wide.py")
    os.mkfifo(tmp_path / "pipe.py")
    assert "not a regular file" in refusal(tmp_path / "pipe.py")


@pytest.mark.parametrize("name", ["empty_ndarray", "Empty-NDArray", "mxnet/empty_ndarray"])
def test_catalogue_probes_are_found_by_name(name):
    probe = load_probe(name)
    assert (probe.name, probe.catalogued) == ("empty_ndarray", True)


def test_an_unknown_name_gets_the_nearest(write, tmp_path):
    assert "empty_ndarray" in refusal("emtpy_ndarray")
    assert "vgg11_forward" in refusal("vgg")
    write("mine.py", "")
    assert "mine.py" in refusal(tmp_path / "mien.py").partition("Did you mean")[2]


def test_loading_imports_nothing_heavy():
    code = "import sys, leakmatrix.catalogue.probes as p; p.load_probe('inference_loop'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"docker", "rattler", "requests", "pandas", "jinja2", "packaging"} & set(modules)
