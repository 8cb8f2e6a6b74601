"""The command line. Each command imports its machinery when it runs, so that `--help` and `check` start fast."""

import atexit
import errno
import gc
import signal
import sys
from importlib import import_module

import click

from leakmatrix.errors import LeakmatrixError
from leakmatrix.version import VERSION

# By what the user wants. Each is a module of this package with a `command` in it.
GROUPS = {
    "Is it a leak, and what holds it?": ("check", "watch", "explain", "hunt"),
    "Which releases have it, and which do I pin?": ("bisect", "run", "audit"),
    "What do stored results say?": ("compare", "report"),
    "Setting up:": ("init", "list", "doctor", "clean", "base-image", "lock"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}_command").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, names in GROUPS.items():
            formatter.write(f"\n{heading}\n")
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.indentation():
                formatter.write_dl(
                    [(name.ljust(width), each.get_short_help_str(200)) for name, each in commands if each]
                )

    def invoke(self, ctx: click.Context) -> object:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # The default spends much of a start, of a large report and of the exit on collections that find nothing.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except LeakmatrixError as error:
            click.echo(f"leakmatrix: {error}\n{error.advice}".rstrip(), err=True)
            sys.exit(error.exit_code)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            click.echo("leakmatrix: the disk is full\nFree some space, for example with `leakmatrix clean`.", err=True)
            sys.exit(LeakmatrixError.exit_code)
        except KeyboardInterrupt:
            command = self.get_command(ctx, ctx.invoked_subcommand or "")
            can_resume = any(option.name == "resume" for option in command.params) if command else False
            advice = " Finished cells are kept; to go on, run it again with --resume." * can_resume
            click.echo(f"leakmatrix: interrupted.{advice}", err=True)
            sys.exit(130)


@click.group("leakmatrix", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION)
def main() -> None:
    """Is it really a leak, which releases have it, and which one do I move to?"""
