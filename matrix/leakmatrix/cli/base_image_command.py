"""leakmatrix base-image"""

import click


@click.command("base-image")
def command() -> None:
    """Make a base image where no registry can be reached.

    It is built from Debian's packages with mmdebstrap, and the Docker back end then uses it with no setting.
    """
    from leakmatrix.environment.backends.docker.base_image import HOME_MADE_BASE, make_base
    from leakmatrix.environment.backends.docker.engine import connect

    make_base(connect(), lambda line: click.echo(line, err=True))
    click.echo(HOME_MADE_BASE)
