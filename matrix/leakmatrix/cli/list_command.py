"""leakmatrix list"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from leakmatrix.cli import options

if TYPE_CHECKING:
    from leakmatrix.catalogue.overview import ListedPackage, ListedRelease


@click.command("list")
@click.argument("package", required=False)
@options.as_json
def command(package: str | None, as_json: bool) -> None:
    """Show the catalogue's releases and probes; with PACKAGE, in detail."""
    import msgspec

    from leakmatrix.catalogue.overview import overview

    packages = overview([package] if package else [])
    if as_json:
        click.echo(msgspec.json.encode({"packages": packages}))
    else:
        click.echo("\n\n".join("\n".join(_lines(each, detailed=bool(package))) for each in packages))


def _lines(package: "ListedPackage", detailed: bool) -> Iterator[str]:
    yield click.style(package.package, bold=True)
    if detailed:
        width = max((len(release.version) for release in package.releases), default=0)
        for release in package.releases:
            yield f"  {release.version:{width}}  Python {release.python:4}  {_note(release)}".rstrip()
        yield ""
    else:
        # No-break spaces keep "2019 R2" on one line.
        versions = ", ".join(release.version.replace(" ", "\N{NO-BREAK SPACE}") for release in package.releases)
        yield click.wrap_text(versions, 118, "  ", "  ").replace("\N{NO-BREAK SPACE}", " ")
    width = max((len(probe.name) for probe in package.probes), default=0)
    for probe in package.probes:
        yield f"  {click.style(probe.name.ljust(width), fg='cyan')}  {probe.summary}"
        if detailed:
            limits = [] if package.package in probe.applies_to else [f"only on {' and '.join(probe.applies_to)}"]
            yield from (f"  {'':{width}}  {line}" for line in (*limits, *probe.upstream))


def _note(release: "ListedRelease") -> str:
    if release.unavailable:
        return f"unavailable: {release.unavailable}"
    if release.archive:
        return f"needs your copy of {release.archive}"
    return f"community build: {release.community}" if release.community else ""
