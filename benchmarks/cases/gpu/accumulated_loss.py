# truth: leak  rate: 3000
"""The catalogue's accumulated_loss."""

import runpy
from pathlib import Path

probe = runpy.run_path(str(Path(__file__).parents[3] / "probes/torch/accumulated_loss.py"))
setup, step = probe["setup"], probe["step"]
