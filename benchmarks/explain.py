"""How much of a real leak `explain` traces to the framework's own code.

Set LEAKMATRIX_BENCH_RESULTS to a results folder to reuse its cells, and the explanations stored with them.
"""

import os
import re
import tempfile

from benchmarks.harness import leakmatrix, note

# probe, release, and the framework's libraries
LEAKS = (
    ("empty_ndarray", "mxnet-mkl==1.3.1", r"libmxnet"),
    ("load_softmax", "openvino==2021.3.0", r"lib(MKLDNNPlugin|inference_engine|ngraph)"),
    ("anomaly_double_grad", "torch==1.7.1", r"lib(torch|c10)"),
)


def measure() -> dict[str, float]:
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as scratch:
        out = os.environ.get("LEAKMATRIX_BENCH_RESULTS", scratch)
        for probe, target, libraries in LEAKS:
            cell, _ = leakmatrix("explain", target, "--probe", probe, "--backend", "local", "--out", out)
            stacks = cell["explanation"].get("stacks", []) if cell["explanation"] else []
            inside = sum(each["bytes_per_step"] for each in stacks if re.search(f" in {libraries}", each["name"]))
            note(probe, cell["verdict"], cell["bytes_per_step"], [each["name"] for each in stacks[:2]])
            figures[f"{probe}_share_in_framework"] = inside / sum(each["per_step"] for each in cell["growing"])
    return figures
