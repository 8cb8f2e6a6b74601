"""python -m benchmarks [NAME...]: each is a module here with a `measure` that returns its figures."""

import sys
from importlib import import_module

NAMES = (
    "synthetic",
    "further",
    "blind_spots",
    "limits",
    "truth",
    "public",
    "workloads",
    "programs",
    "ablation",
    "sensitivity",
    "watch",
    "boundaries",
    "upgrade",
    "explain",
    "hunt",
    "gate",
    "gpu",
    "overhead",
    "memory",
    "cold",
    "planning",
    "scale",
    "audit",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"no benchmark {unknown.pop()}; choose from {', '.join(NAMES)}")
for name in sys.argv[1:] or NAMES:
    for figure, value in import_module(f"benchmarks.{name}").measure().items():
        print(f"{name}: {figure} = {value:.4g}", flush=True)
