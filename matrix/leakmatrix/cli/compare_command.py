"""leakmatrix compare"""

import sys
from pathlib import Path

import click

from leakmatrix.cli.options import LEAK_STATUS, NO_ANSWER_STATUS


@click.command("compare")
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the changes as one JSON document.")
def command(old: Path, new: Path, as_json: bool) -> None:
    """List what changed between two results folders.

    Lists new leaks, fixes, changed rates and cells that lost their answer. Exits with 1 if there is a new leak, and
    with 125 if a cell lost its answer or nothing could be compared.
    """
    import msgspec

    from leakmatrix.analysis.compare import compare
    from leakmatrix.cli.stored_results import cells_in

    comparison = compare(cells_in([old]), cells_in([new]))
    kinds = comparison.changes
    if as_json:
        document = {
            kind: [{"old": one.old and one.old.record(), "new": one.new and one.new.record()} for one in changes]
            for kind, changes in kinds.items()
        }
        click.echo(msgspec.json.encode(document))
    else:
        for kind, changes in kinds.items():
            click.echo(f"{kind.replace('_', ' ').capitalize()}: {len(changes) or 'none'}")
            for change in changes:
                click.echo(f"  {change.sentence}")
    if comparison.blindness:
        click.echo(f"leakmatrix: {comparison.blindness}", err=True)
    sys.exit(LEAK_STATUS if comparison.new_leaks else NO_ANSWER_STATUS if comparison.blindness else 0)
