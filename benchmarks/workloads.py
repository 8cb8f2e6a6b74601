"""The example script, test and service: their verdicts, and what a service costs."""

import tempfile

from benchmarks.harness import CASES, leakmatrix, note

EXAMPLES = CASES / "workloads"
# workload, release, and the bytes that a step keeps
EXPECTED = (
    ("loop_forever.py", "ujson==5.4.0", 48),
    ("loop_forever.py", "ujson==5.12.0", 0),
    ("loop_in_main.py", "ujson==5.4.0", 1000),
    ("test_decode.py::test_integer[30]", "ujson==5.4.0", 48),
    ("test_decode.py::test_integer[3]", "ujson==5.4.0", 0),
    ("test_decode.py::test_round_trip", "ujson==5.4.0", 0),
    ("test_decode.py::test_bad_input", "ujson==5.4.0", 0),
)


def measure() -> dict[str, float]:
    right, errors = 0, []
    with tempfile.TemporaryDirectory() as out:
        for workload, target, rate in EXPECTED:
            arguments = ("--probe", f"{EXAMPLES}/{workload}", "--backend", "local", "--out", out)
            (cell,) = leakmatrix("run", target, *arguments)[0]["cells"]
            note(workload, target, cell["verdict"], cell["bytes_per_step"])
            right += cell["verdict"] in (("leak",) if rate else ("clean", "bounded", "deferred"))
            errors += [abs(cell["bytes_per_step"] / rate - 1)] if rate else []
    service, seconds = leakmatrix("check", EXAMPLES / "service/service.toml")
    note(service["reason"])
    return {
        "examples": len(EXPECTED) + 1,
        "right": right + (service["holder"] == "app.SPANS[...]"),
        "worst_rate_error_percent": 100 * max(*errors, abs(service["bytes_per_step"] / 1126 - 1)),
        "service_seconds": seconds,
        # Both sides of the request, so the client's share is less.
        "milliseconds_per_request": 1000 * service["seconds"] / service["steps"] / 2,
    }
