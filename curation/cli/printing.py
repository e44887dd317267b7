"""`terminal`, imported on first use: Rich's tables would double the time that --help takes."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from curation.cli import terminal
else:

    class _Lazy:
        def __getattr__(self, name: str) -> object:
            return getattr(import_module("curation.cli.terminal"), name)

    terminal = _Lazy()

__all__ = ["terminal"]
