"""The command line."""

from tiewave.cli.app import main

__all__ = ["main"]
