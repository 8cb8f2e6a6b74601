from types import SimpleNamespace

from leakmatrix.running import display


def test_time_left_goes_by_the_cells_that_were_measured(monkeypatch, capsys):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(display, "time", SimpleNamespace(monotonic=lambda: clock.now))
    names = {"package": "demo", "version": "1", "probe": "p", "device": "cpu", "verdict": "clean"}
    cell = SimpleNamespace(**names, adjustments=(), bytes_per_step=0, samples=SimpleNamespace(traces=[1]))
    with display.display(4) as shown:
        for seconds, note in ((0, display.REUSED), (30, ""), (50, ""), (10, "")):
            clock.now += seconds
            shown.finished(cell, note)
    endings = [line.partition("clean")[2] for line in capsys.readouterr().err.splitlines()]
    assert endings == [" (reused)", "; about 60 s left in all", "; about 40 s left in all", ""]
