import re

import pytest
from click.testing import CliRunner
from leakmatrix.cli import COMMANDS, main


def help_of(*words):
    return CliRunner().invoke(main, [*words, "--help"]).output


def test_every_command_is_listed_once_under_a_question():
    text = help_of()
    assert re.findall(r"(?m)^  ([a-z][a-z-]+)  ", text) == list(COMMANDS)
    assert re.search(r"Which releases have it.*\n  bisect ", text)


@pytest.mark.parametrize(("command", "refused"), [("check", "--with"), ("check", "--backend"), ("bisect", "|PATH")])
def test_help_offers_nothing_that_the_command_refuses(command, refused):
    assert refused not in help_of(command)
    assert refused in help_of("run")
