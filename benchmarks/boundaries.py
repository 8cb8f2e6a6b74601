"""Bisects real histories. Set LEAKMATRIX_BENCH_RESULTS to a results folder to reuse its cells."""

import os
import tempfile

from benchmarks.harness import leakmatrix, note

# probe, range, where it was seen, and the release after each boundary
HISTORIES = (
    ("empty_ndarray", "mxnet-mkl>=1.1.0,<=1.6.0", "1.3.1", ["1.2.0", "1.4.1"]),
    ("load_softmax", "openvino>=2021.2,<=2021.4.2", None, ["2021.3.0", "2021.4.0"]),
    ("anomaly_double_grad", "torch>=1.6.0,<=1.10.0", None, ["1.7.1", "1.8.0"]),
    ("ujson_big_int", "ujson>=5.0,<=5.12", None, ["5.4.0", "5.12.0"]),
    ("multidict_iteration", "multidict>=4.5,<=4.7.6", None, ["4.5.1", "4.7.0", "4.7.4"]),  # 4.5.0 leaks too
    ("orjson_decode_error", "orjson>=3.0.0,<=3.7.0", None, ["3.0.1", "3.7.0"]),
)


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        out = os.environ.get("LEAKMATRIX_BENCH_RESULTS", scratch)
        for probe, target, bad, expected in HISTORIES:
            seen = ["--bad", bad] if bad else []
            found, _ = leakmatrix("bisect", target, "--probe", probe, *seen, "--backend", "local", "--out", out)
            boundaries = found["boundaries"]
            note(probe, [(each["kind"], each["after"], each["cause"]) for each in boundaries], found["requirements"])
            figures |= {
                f"{probe}_right": [each["after"] for each in boundaries] == expected,
                f"{probe}_releases": len(found["cells"]) + len(found["untested"]),
                f"{probe}_environments": len(found["cells"]) + sum(len(each["retests"]) for each in boundaries),
            }
    return figures
