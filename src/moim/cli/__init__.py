"""The `moim` command and what it prints."""

from moim.cli.commands import main as main
