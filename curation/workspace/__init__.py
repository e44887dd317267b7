"""A workspace on disk: its paths, lock, settings, cache and human record."""

from curation.workspace.paths import Place, Workspace, open_workspace

__all__ = ["Place", "Workspace", "open_workspace"]
