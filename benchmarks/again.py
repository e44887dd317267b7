"""On the five corpora: a `run` with nothing changed, `status` and `show`."""

import sys
from functools import partial
from tempfile import TemporaryDirectory

from measure import CURATE, DATA, command, compare, side_by_side

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        curate = partial(command, *CURATE, "-C", folder)
        run = partial(curate, "run", "--from", DATA / "raw")
        first = run()
        compare("an unchanged run, times the first", *side_by_side(run), first, at_most=0.2)
        *costs, pandas = side_by_side(
            partial(curate, "status"),
            partial(curate, "show", "circa:940"),
            partial(command, sys.executable, "-c", "import pandas"),
            repeats=9,
        )
        for name, cost in zip(("status", "show"), costs, strict=True):
            compare(f"{name}, times importing pandas", cost, pandas, at_most=3)
