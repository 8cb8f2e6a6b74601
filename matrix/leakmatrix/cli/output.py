"""What the measuring commands print on standard output."""

import click
import msgspec

from leakmatrix import units
from leakmatrix.cli import options
from leakmatrix.results.cell import Cell
from leakmatrix.results.redaction import holds_source
from leakmatrix.text import printable
from leakmatrix.verdict.judgement import Judgement, Verdict

LOG_LINES = 20


def print_json(document: object) -> None:
    click.echo(msgspec.json.encode(document))


def exit_status(judgement: Judgement) -> int:
    if judgement.verdict.is_leak_free:
        return 0
    return options.LEAK_STATUS if judgement.verdict.keeps_growing else options.NO_ANSWER_STATUS


def print_judgement(judgement: Judgement) -> None:
    click.echo(f"{_styled(judgement.verdict)}: {printable(judgement.reason)}")
    if judgement.advice:
        click.echo(printable(judgement.advice))
    if len(judgement.findings) > 1:
        click.echo("All that grows, largest first:")
        for finding in judgement.findings:
            click.echo(f"  {_styled(finding.verdict)}: {printable(finding.reason)}")


def _styled(verdict: Verdict) -> str:
    colour = "red" if verdict is Verdict.LEAK else "green" if verdict.is_leak_free else "yellow"
    return click.style(verdict, fg=colour, bold=True)


def print_cell(cell: Cell) -> None:
    if cell.samples.failure and cell.samples.failure.log and holds_source(cell):
        click.echo(printable("\n".join(cell.samples.failure.log.splitlines()[-LOG_LINES:])), err=True)
    print_judgement(cell)
    if cell.interval and cell.bytes_per_million_steps and cell.bytes_per_hour and not cell.samples.is_by_time:
        low, high = map(units.size, cell.interval)
        click.echo(
            f"The rate is between {low} and {high} per step: {units.size(cell.bytes_per_million_steps)} per million "
            f"steps, or {units.size(cell.bytes_per_hour)} per hour at this speed."
        )
