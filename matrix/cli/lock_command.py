"""leakmatrix lock"""

import click


@click.command("lock")
@click.argument("packages", nargs=-1, metavar="[PACKAGE]...")
@click.option("--missing", is_flag=True, help="Keep the locks that there are, and solve only the rest.")
def command(packages: tuple[str, ...], missing: bool) -> None:
    """Refresh the catalogue's pins in images/locks.

    PACKAGE is the start of an environment's name, such as torch or mxnet-mkl-1.3.1. With none, every environment is
    solved, and locks that the catalogue no longer uses are removed.
    """
    from matrix.catalogue.recipes import catalogue_recipes
    from matrix.environment.lock import BUNDLED_LOCKS
    from matrix.environment.refresh import refresh_locks

    refresh_locks(list(catalogue_recipes()), packages, BUNDLED_LOCKS, missing, lambda line: click.echo(line, err=True))
