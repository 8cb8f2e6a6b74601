import os

from leakmatrix.results.machine import this_machine


def test_clones_of_one_image_on_other_hardware_are_other_machines(monkeypatch):
    here = this_machine.__wrapped__()
    assert this_machine.__wrapped__().id == here.id
    monkeypatch.setattr(os, "cpu_count", lambda: here.cores + 1)
    assert this_machine.__wrapped__().id != here.id
