# truth: bounded  rate: 0
"""The catalogue's vgg11_forward."""

import runpy
from pathlib import Path

probe = runpy.run_path(str(Path(__file__).parents[3] / "probes/torch/vgg11_forward.py"))
setup, step = probe["setup"], probe["step"]
