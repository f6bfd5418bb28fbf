"""The `matinee` command: parses arguments and prints. Heavy parts load inside their commands."""

from matinee.cli.app import main

__all__ = ["main"]
