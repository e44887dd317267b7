"""What the benchmarks share. Each target is a ratio to a peer measured in the same run."""

import compileall
import io
import os
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
CURATE = [str(Path(sys.executable).with_name("curate"))]

# An installed package has its bytecode, as the peers do. A checkout may not.
compileall.compile_dir(ROOT / "curation", quiet=1)


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def command(*words):
    """The wall time and peak memory of one command."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(word) for word in words], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(map(str, words))}")
    per_megabyte = 1e6 if sys.platform == "darwin" else 1e3
    return Cost(time.perf_counter() - start, usage.ru_maxrss / per_megabyte)


def released_package(folder, version="0.2.0"):
    """Unpack an earlier version from git, with what only it needs, to put on PYTHONPATH."""
    commit, *needs = {"0.2.0": ["af5f09c"], "0.4.0": ["a79d27d", "chardet==7.7.0"]}[version]
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit, "curation"])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(package := folder / version, filter="data")
    for name in needs:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", package]
        subprocess.run([*pip, name], check=True)
    compileall.compile_dir(package, quiet=1)
    return package


def in_turn(*costs):
    return Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def side_by_side(*runs, repeats=5):
    """The median cost of each function. They take turns, so that load falls on all alike."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [
        Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))
        for costs in zip(*rounds, strict=True)
    ]


def timed(function, *arguments, **options):
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def verdict(name, figure, *, at_most=None, at_least=None, detail=""):
    met = figure <= at_most if at_least is None else figure >= at_least
    target = f"at most {at_most:g}" if at_least is None else f"at least {at_least:g}"
    print(f"{name}: {figure:.4g} ({target}: {'met' if met else 'MISSED'}) {detail}", flush=True)


def compare(name, ours, peer, at_most):
    detail = f"{ours.seconds:.2f} s against {peer.seconds:.2f} s"
    verdict(name, ours.seconds / peer.seconds, at_most=at_most, detail=detail)
