"""leakmatrix clean"""

import click


@click.command("clean")
def command() -> None:
    """Remove the environments, images and downloads that leakmatrix made.

    Results, base images, and whatever a run is using now all stay.
    """
    from leakmatrix.environment.cleaning import clean
    from leakmatrix.units import size

    cleaned = clean()
    click.echo(f"Freed {size(cleaned.bytes)}. Environments removed: {cleaned.environments}. Images: {cleaned.images}.")
    if cleaned.in_use:
        click.echo(f"Kept the downloads, and {cleaned.in_use} in use.")
    if cleaned.engine_trouble:
        click.echo(f"Images were left alone: {cleaned.engine_trouble}.")
