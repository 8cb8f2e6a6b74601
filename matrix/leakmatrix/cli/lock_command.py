"""leakmatrix lock"""

from functools import partial

import click


@click.command("lock")
@click.argument("packages", nargs=-1, metavar="[PACKAGE]...")
@click.option("--missing", is_flag=True, help="Keep the locks that there are, and solve only the rest.")
def command(packages: tuple[str, ...], missing: bool) -> None:
    """Refresh the catalogue's pins in images/locks.

    With no PACKAGE, the whole catalogue is solved. Locks that it no longer uses are removed.
    """
    from leakmatrix.catalogue.recipes import catalogue_recipes
    from leakmatrix.environment.solving.lock import BUNDLED_LOCKS
    from leakmatrix.environment.solving.refresh import refresh_locks, remove_other_locks

    say = partial(click.echo, err=True)
    refresh_locks(catalogue_recipes(packages), BUNDLED_LOCKS, missing, say)
    remove_other_locks(catalogue_recipes(), BUNDLED_LOCKS, say)
