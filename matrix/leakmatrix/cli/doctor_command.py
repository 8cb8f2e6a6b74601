"""leakmatrix doctor"""

import click


@click.command("doctor")
def command() -> None:
    """Say what this machine can run, and how to fix what it cannot."""
    from leakmatrix.doctor import examine

    for finding in examine():
        mark = click.style("yes", fg="green") if finding.ready else click.style("no ", fg="yellow")
        click.echo(f"{mark}  {finding.subject:<17} {finding.detail}")
        if finding.advice and not finding.ready:
            click.echo(f"{'':<23}{finding.advice}")
