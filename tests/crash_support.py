"""Commands in processes of their own, which something may befall."""

import ctypes
import errno
import multiprocessing
import os
import resource
import signal
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from curation.cli import main

_CONTEXT = multiprocessing.get_context("forkserver")
# Each command then starts in milliseconds, so that a random moment falls within its own work.
_CONTEXT.set_forkserver_preload(
    [
        *("curation.cli.terminal", "curation.workflows.run", "curation.ranking.text_model"),
        *(
            "curation.annotation.pull_round",
            "curation.evaluation.score",
            "krippendorff",
            "xlsxwriter",
        ),
        *("filelock", "pydantic.type_adapter", "pyarrow.json", "scipy.sparse.csgraph"),
    ]
)


class Fault(NamedTuple):
    """`step` counts what a command does to files; a kill may go by `seconds` instead."""

    kind: str = "none"
    step: int | None = None
    seconds: float | None = None
    largest_file: int | None = None
    more_memory: int | None = None


class Ended(NamedTuple):
    code: int
    said: str
    steps: int
    seconds: float


def _obey_permissions():
    """The superuser may write anywhere, unless it gives its capabilities up."""
    if os.geteuid() == 0:
        header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(header, none) == 0


def _cap_memory(more):
    """Arrow's own allocator would set a gigabyte aside at once, and each thread has a stack."""
    pa.set_memory_pool(pa.system_memory_pool())
    pa.set_cpu_count(2)
    used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_DATA, (used + more,) * 2)


def _child(folder, words, fault, log, steps):
    def watch(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = event in ("os.rename", "os.mkdir") or (
            event == "os.remove" and os.path.lexists(arguments[0])
        )
        if not (writes or changes) or not str(arguments[0]).startswith(str(folder)):
            return
        if event == "os.mkdir" and os.path.lexists(arguments[0]):
            return
        steps.value += 1
        if fault.kind == "full" and fault.step and steps.value >= fault.step:
            if event == "os.mkdir" or (writes and not os.path.lexists(arguments[0])):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(arguments[0]))
        elif steps.value == fault.step:
            signal.raise_signal(getattr(signal, fault.kind))

    sys.stdout = sys.stderr = os.fdopen(os.dup(log.fileno()), "w", buffering=1)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    _obey_permissions()
    if fault.largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (fault.largest_file,) * 2)
    if fault.more_memory:
        _cap_memory(fault.more_memory)
    os.chdir(folder)
    sys.argv = ["curate", "-C", str(folder), *map(str, words)]
    sys.addaudithook(watch)
    steps.value = 0
    try:
        main()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


class Running:
    def __init__(self, folder, words, fault=None):
        self.fault, self.steps = fault or Fault(), _CONTEXT.RawValue("i", -1)
        self.output, log = _CONTEXT.Pipe(duplex=False)
        arguments = (folder, words, self.fault, log, self.steps)
        self.process = _CONTEXT.Process(target=_child, args=arguments)
        with log:
            self.process.start()

    def wait(self):
        while self.steps.value < 0 and self.process.is_alive():
            time.sleep(0.001)
        start = time.perf_counter()
        if self.fault.seconds is not None:
            self.process.join(self.fault.seconds)
            self.process.kill()
        with self.output, os.fdopen(os.dup(self.output.fileno())) as output:
            said = output.read()
        self.process.join()
        return Ended(self.process.exitcode, said, self.steps.value, time.perf_counter() - start)


def run(folder, words, fault=None):
    return Running(folder, words, fault).wait()
