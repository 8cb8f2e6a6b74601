"""A page for each probe's code. Many cells share one, so a copy in each would outweigh their plots."""

from collections.abc import Iterable
from pathlib import Path

from leakmatrix.report.output_folder import publish, remove_stale
from leakmatrix.report.site.templating import SIGNATURE, templates
from leakmatrix.results.model import ProbeRecord
from leakmatrix.text import digest, slug

FOLDER = "sources"


def source_page(probe: ProbeRecord) -> str:
    """Empty for a probe whose code is not stored."""
    if not probe.source:
        return ""
    imported = (part for file in probe.imported.items() for part in file)
    return f"{FOLDER}/{slug(probe.file)}_{digest(probe.sha256, probe.file, probe.source, *imported)}.html"


def draw_sources(probes: Iterable[ProbeRecord], out: Path) -> None:
    drawn = set()
    for probe in probes:
        path = out / source_page(probe)
        publish(path, templates().get_template("source.html").render(root="../", probe=probe).encode(), SIGNATURE)
        drawn.add(path)
    remove_stale(out / FOLDER, drawn, SIGNATURE)
