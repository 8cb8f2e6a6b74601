"""leakmatrix audit"""

import sys
from pathlib import Path

import click


@click.command("audit")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option(
    "--results",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Look in these results instead of those that ship with leakmatrix. Repeatable.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(file: Path | None, results: tuple[Path, ...], as_json: bool) -> None:
    """Look pinned releases up in published results.

    FILE is a requirements file, pylock.toml, uv.lock or poetry.lock. Without it, the environment that leakmatrix runs
    in is audited. Measures nothing, and exits with 1 if a release has a known leak.
    """
    import msgspec

    from matrix.analysis.audit import audit, audit_lines
    from matrix.analysis.overview import Overview
    from matrix.analysis.pins import installed_pins, pins_in
    from matrix.cli.stored_results import cells_in
    from matrix.locations import DATA

    pins = pins_in(file) if file else installed_pins()
    if not file:
        click.echo(f"Auditing the packages installed in {sys.prefix}", err=True)
    audited = audit(pins, Overview(cells_in(results or [DATA / "reports/results"])))
    click.echo(msgspec.json.encode({"packages": audited}) if as_json else "\n".join(audit_lines(audited)))
    sys.exit(1 if any(one.leaks for one in audited) else 0)
