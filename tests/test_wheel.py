"""Installed outside the checkout, the tool has its catalogue, locks, templates and results."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_an_installed_wheel_runs_the_matrix_and_audits(tmp_path):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    uv = (sys.executable, "-m", "uv")
    assert run(*uv, "build", "--wheel", "--out-dir", "dist", ROOT).returncode == 0
    assert next(tmp_path.glob("dist/*.whl")).stat().st_size < 5_000_000
    assert run(*uv, "venv", "--python", sys.executable, "env").returncode == 0
    assert run(*uv, "pip", "install", "--python", "env", *tmp_path.glob("dist/*.whl")).returncode == 0
    leakmatrix = tmp_path / "env/bin/leakmatrix"

    done = run(leakmatrix, "run", "ujson==5.4.0", "--probe", "ujson_big_int", "--json", "--out", "out")
    assert [cell["verdict"] for cell in json.loads(done.stdout)["cells"]] == ["leak"], done.stderr
    assert "ujson" in (tmp_path / "out/index.html").read_text()

    (tmp_path / "requirements.txt").write_text("ujson==5.4.0\n")
    audited = run(leakmatrix, "audit", "requirements.txt", "--json").stdout
    assert "5.12.0" in audited
    assert (
        audited == run(leakmatrix, "audit", "requirements.txt", "--json", "--results", ROOT / "reports/results").stdout
    )
