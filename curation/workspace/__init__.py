"""A workspace on disk: its paths, lock, settings, cache and human record."""

from curation.workspace.paths import Workspace, WorkspaceLike, open_workspace

__all__ = ["Workspace", "WorkspaceLike", "open_workspace"]
