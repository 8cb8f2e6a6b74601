"""leakmatrix report"""

import gc
from pathlib import Path

import click


@click.command("report")
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where the report goes.")
@click.option("--json", "as_json", is_flag=True, help="Print results.json.")
def command(results: tuple[Path, ...], out: Path, as_json: bool) -> None:
    """Merge results and draw the site. Measures nothing.

    RESULTS are folders that `run` wrote, or single cell files. Beside the site go results.json, results.csv,
    summary.md and junit.xml.
    """
    from leakmatrix.analysis.rates import tally
    from leakmatrix.cli.stored_results import cells_in
    from leakmatrix.report.exports import write_report
    from leakmatrix.report.results_json import report_json
    from leakmatrix.text import plural

    # A large report would spend an eighth of its time on collections that find nothing.
    gc.freeze()
    gc.set_threshold(500_000)
    overview = write_report(cells_in(results), out)
    if as_json:
        click.echo(report_json(overview), nl=False)
    counts = [
        plural(sum(row.applies for row in overview.rows), "cell"),
        tally(each.row.proved for each in overview.leaks),
    ]
    if overview.disagreements:
        counts.append(plural(len(overview.disagreements), "disagreement"))
    click.echo(f"{', '.join(counts)}: {out / 'index.html'}", err=as_json)
