from pathlib import Path
from types import SimpleNamespace

import pytest
from leakmatrix.results import store
from leakmatrix.running.display import display
from leakmatrix.running.runner import Runner
from msgspec.structs import replace

EXPLAINED = next(Path(__file__).parents[1].glob("promises/c6798e3/cells/ujson_big_int-*.json"))


@pytest.mark.parametrize(("factor", "stays"), [(1.05, True), (3, False)])
def test_an_explanation_stays_with_the_same_growth_and_is_otherwise_said_to_go(tmp_path, capsys, factor, stays):
    old = store.read(EXPLAINED)
    store.save(tmp_path, old)
    new = replace(old, explanation=None, bytes_per_step=factor * old.bytes_per_step)
    with display(1) as shown:
        Runner(tmp_path, shown, reuse=False).cell(SimpleNamespace(measure=lambda *_: new), "a cell")
    (stored,) = store.read_all([tmp_path], print)
    assert (stored.bytes_per_step, stored.explanation) == (new.bytes_per_step, old.explanation if stays else None)
    assert ("`leakmatrix explain` stored is dropped" in capsys.readouterr().err) != stays
