# truth: bounded  rate: 0
"""The catalogue's training_step."""

import runpy
from pathlib import Path

probe = runpy.run_path(str(Path(__file__).parents[3] / "probes/torch/training_step.py"))
setup, step = probe["setup"], probe["step"]
