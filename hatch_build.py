"""Puts the published results into the wheel without their samples, which `audit` does not read."""

import json
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def without_samples(cell: dict[str, Any]) -> dict[str, Any]:
    return cell | {
        "samples": {key: cell["samples"][key] for key in ("outside", "runtime") if key in cell["samples"]},
        "probe_file": cell["probe_file"] | {"source": "", "imported": {}},
        "explanation": None,
    }


class PublishedResults(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # it reads the checkout's own
            return
        bundle = Path(self._scratch.name, "results.jsonl")
        with bundle.open("w", encoding="utf-8") as stream:
            for path in sorted(Path(self.root).glob("reports/results/cells/*.json")):
                print(json.dumps(without_samples(json.loads(path.read_bytes())), separators=(",", ":")), file=stream)
        build_data["force_include"][str(bundle)] = "leakmatrix/bundled/results.jsonl"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
