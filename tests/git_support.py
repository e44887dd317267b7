"""Real git, for tests of clones and merges."""

import subprocess


def git(folder, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    return subprocess.run(["git", *who, *words], cwd=folder, capture_output=True).returncode


def commit(folder):
    assert git(folder, "add", "-A") == git(folder, "commit", "-m", "Work") == 0


def clone(folder, name, *settings):
    """Commit a folder, as a new repository if need be, and return a clone beside it."""
    git(folder, "init", "-b", "main")
    git(folder, *settings, "add", "-A")
    git(folder, "commit", "-m", "Work")
    assert git(folder.parent, "clone", *settings, folder.name, name) == 0
    return folder.with_name(name)
