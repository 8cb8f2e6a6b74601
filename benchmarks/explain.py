"""How much of a real leak `explain` traces to the framework's own code, and whether it names the right cause.

Set LEAKMATRIX_BENCH_RESULTS to a results folder to reuse its cells, and the explanations stored with them.
"""

import os
import re
import tempfile

from benchmarks.harness import CASES, leakmatrix, note

# probe, release, and the framework's libraries
LEAKS = (
    ("empty_ndarray", "mxnet-mkl==1.3.1", r"libmxnet"),
    ("load_softmax", "openvino==2021.3.0", r"lib(MKLDNNPlugin|inference_engine|ngraph)"),
    ("anomaly_double_grad", "torch==1.7.1", r"lib(torch|c10)"),
)
# case, release, Python, and what the holder, line, library and advice must say between them
CAUSES = (
    ("aiohttp_404_async", "aiohttp==3.10.10", "3.13", r"middleware.* aiohttp "),
    ("pyzmq_poll_timeout", "pyzmq==25.1.0", "3.11", r"_recv_futures.* zmq "),
    ("ort_string_input", "onnxruntime==1.19.2", "3.12", r" onnxruntime"),
    ("polars_extend_request", "polars==1.25.2", "3.13", r"polars_extend_request.py:\d+ .*polars"),
    ("arrow_to_pandas", "pyarrow==21.0.0", "3.13", r"Set ARROW_DEFAULT_MEMORY_POOL=system"),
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
        named = sum(_names_the_cause(*row, out) for row in CAUSES)
    return figures | {f"causes_named_of_{len(CAUSES)}": named}


def _names_the_cause(case: str, target: str, python: str, pattern: str, out: str) -> bool:
    options = ("--probe", CASES / f"public/{case}.py", "--python", python, "--backend", "local", "--out", out)
    cell, _ = leakmatrix("explain", target, *options)
    found = cell["explanation"] or {}
    libraries = found.get("library") or ",".join(found.get("called", []))
    answer = f"{cell['holder']} {found.get('line')} {libraries} {cell['advice']}"
    note(case, answer)
    return bool(re.search(pattern, answer))
