"""A build that the user brings: how it is asked for, and that no output takes it for its makers' binary."""

import json
import sys

import pytest
from leakmatrix.analysis.audit import audit
from leakmatrix.analysis.complaints import answers_in
from leakmatrix.analysis.overview import Overview
from leakmatrix.errors import UsageError
from leakmatrix.plan.cells import Request
from leakmatrix.plan.pins.pin_file import Pin
from leakmatrix.plan.planner import plan
from leakmatrix.report.exports import write_report
from leakmatrix.report.terminal import print_matrix
from leakmatrix.results.store import read_all

from tests.report.scripted import cell
from tests.running.helpers import LEAKY, NOOP

OUTPUTS = {".html", ".json", ".csv", ".xml", ".md"}
HERE = (sys.executable,)


def built(version, verdict, tag, **fields):
    build = f"built from source at tag {tag}"
    return cell(version, verdict, variant="built from source", build=build, own_build=True, source_tag=tag, **fields)


def test_every_output_names_the_tag(cli, write, tmp_path):
    label = "<b>ours</b>"
    arguments = ["--python", sys.executable, "--tag", "2018_R5", "--build", label, "--out", "out"]
    done = cli("run", "openvino==2018 R5", "--probe", write("leaky.py", LEAKY), *arguments)
    assert "built from source at tag 2018_R5" in done.stdout, done.stderr

    (one,) = read_all([tmp_path / "out"], pytest.fail)
    assert (one.verdict, one.version, one.community) == ("leak", "2018 R5", "")
    assert one.command == (
        "leakmatrix run 'openvino==2018 R5' --probe leaky.py --python PATH --tag 2018_R5 --build '<b>ours</b>'"
    )
    write_report([one], tmp_path / "site")
    # A probe's code is the same for every build, and its page shows no result.
    files = (path for path in (tmp_path / "site").rglob("*") if path.parent.name != "sources")
    outputs = [path for path in files if path.suffix in OUTPUTS]
    assert {path.suffix for path in outputs} == OUTPUTS
    for path in outputs:
        text = path.read_text().replace("\\_", "_")
        assert "built from source at tag 2018_R5" in text or "schema" in path.name, path.name
        assert path.suffix != ".html" or label not in text


def test_metadata_that_names_another_release_is_believed(cli, write):
    done = cli("run", "pytest==1.0", "--probe", write("p.py", NOOP), "--python", *HERE, "--build", "ours", "--json")
    (one,) = done.json["cells"]
    assert (one["verdict"], one["samples"]["failure"]["kind"]) == ("error", "wrong_release")


def test_tags_are_compared_with_each_other_and_never_with_the_makers_binaries():
    cells = [built("1.0.0", "leak", "v1"), cell("1.1.0"), built("1.2.0", "leak", "v2"), built("1.3.0", "clean", "v3")]
    assert [finding.sentence for finding in Overview(cells).leaks] == [
        "demo 1.0.0 and 1.2.0 lose 38 B per call (built from source); fixed in 1.3.0. "
        "Not its makers' binary: built from source at tags v1, v2 and v3."
    ]


def test_audit_says_that_the_pinned_binary_was_not_measured():
    cells = [built("1.0.0", "clean", "v1"), built("1.1.0", "leak", "v2"), cell("1.1.0", community="one person")]
    (alone,), (mixed,) = (audit([Pin(name="demo", version=each)], Overview(cells)) for each in ("1.0.0", "1.1.0"))
    assert alone.summary == (
        "demo 1.0.0, built from source at tag v1, shows no leak (1 operation tried). "
        "That does not answer for its makers' binary, which was not measured."
    )
    assert "Some answers are for another build: built from source at tag v2." in mixed.summary
    assert "(built from source at tag v2)" in mixed.leaks[0].sentence


def test_a_build_from_source_does_not_settle_a_complaint_about_the_binary(tmp_path):
    fields = {"package": "openvino", "framework": "openvino", "probe": "inference_loop"}
    cells = [built("2018.3.343", "clean", "2018_R3", **fields)]
    (answer,) = answers_in(Overview(cells))
    assert answer.rows and not answer.is_measured
    write_report(cells, tmp_path)
    assert json.loads((tmp_path / "results.json").read_text())["cells"][0]["build"] == cells[0].build


def test_a_complaint_that_a_build_answers_does_not_repeat_why_the_binary_is_missing():
    fields = {"package": "openvino", "framework": "openvino", "probe": "inference_loop"}
    cells = [cell("2018.3.343", "unavailable", **fields), built("2018.3.343", "clean", "2018_R3", **fields)]
    (answer,) = answers_in(Overview(cells))
    assert [row.verdict for row in answer.rows] == ["clean"]


def test_the_terminal_names_a_build_once_for_all_its_probes(capsys):
    print_matrix([built("1.0.0", "clean", "v1", probe=name) for name in ("first", "second")])
    assert capsys.readouterr().out.count("built from source at tag v1") == 1


def test_images_of_several_releases_share_a_label_and_a_probe_keeps_to_its_releases():
    request = Request(targets=("mxnet-scala==1.3.1",), images=("ours:1",), class_path="/in/image/*", tag=" 1.3.1 ")
    cells = {each.probe.name: each for each in plan(request)}
    assert {each.own_build.description for each in cells.values()} == {"built from source at tag 1.3.1"}
    assert cells["module_crop"].source.reference == "ours:1"
    assert "applies only to" in cells["module_crop_scope"].source.reason


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"tag": "v1"}, "already there"),
        ({"tag": "v1", "pythons": ("3.10",)}, "already there"),
        ({"tag": "v1", "pythons": HERE, "images": ("a",)}, "already there"),
        ({"tag": "v1", "pythons": HERE, "targets": ()}, "one target"),
        ({"tag": "v1", "pythons": HERE, "targets": ("openvino<2020",)}, "is a range"),
        ({"tag": "v1", "pythons": HERE, "requirements": ("six",)}, "does not install"),
        ({"tag": " ", "pythons": HERE}, "printable"),
        ({"build": "a\x1b[2J", "pythons": HERE}, "printable"),
        ({"build": "a" * 81, "pythons": HERE}, "printable"),
        ({"class_path": "."}, "needs a label"),
        ({"class_path": ":", "tag": "v1"}, "is empty"),
        ({"class_path": ".:absent/*", "tag": "v1"}, "no such file"),
        ({"class_path": ".", "tag": "v1"}, "for JVM probes"),
    ],
)
def test_a_request_that_describes_no_one_build_is_refused(fields, problem):
    with pytest.raises(UsageError, match=problem):
        plan(Request(**{"targets": ("openvino==2019 R2",), **fields}))
