"""Another place to import `terminal` from."""

from curation.cli import terminal

__all__ = ["terminal"]
