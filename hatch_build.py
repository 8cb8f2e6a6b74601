"""Puts the published results into the wheel without the samples that only their pages need."""

import json
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def without_samples(cell: dict[str, Any]) -> dict[str, Any]:
    samples = {key: cell["samples"][key] for key in ("outside", "runtime") if key in cell["samples"]}
    if cell["verdict"] == "retained" or cell.get("evidence") == "lost":
        samples["traces"] = list(map(what_analysis_reads, cell["samples"].get("traces", [])[:1]))
    return cell | {
        "samples": samples,
        "probe_file": cell["probe_file"] | {"source": "", "imported": {}},
        "explanation": None,
    }


def what_analysis_reads(trace: dict[str, Any]) -> dict[str, Any]:
    """The types of lost objects, and whether freed memory was there before the loop."""
    held = trace.get("counters", {}).get("held", [])
    return {"counters": {"held": held[:1] + held[-1:]}, "scans": trace.get("scans", [])}


class PublishedResults(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # it reads the checkout's own
            return
        bundle = Path(self._scratch.name, "results.jsonl")
        with bundle.open("w", encoding="utf-8") as stream:
            for path in sorted(Path(self.root).glob("reports/results/cells/*.jsonl")):
                for line in path.read_bytes().splitlines():
                    print(json.dumps(without_samples(json.loads(line)), separators=(",", ":")), file=stream)
        build_data["force_include"][str(bundle)] = "leakmatrix/bundled/reports/results/cells/all.jsonl"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
