"""`verify` and `diff` on the five corpora, against reading the same Parquet files with pandas."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import CURATE, DATA, command, compare, side_by_side

READ = (
    "import pandas, pathlib, sys; "
    "[pandas.read_parquet(p) for a in sys.argv[1:] for p in pathlib.Path(a).rglob('*.parquet')]"
)

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        curate = [*CURATE, "-C", folder]
        for words in (
            ["import", "--from", DATA / "raw"],
            ["release"],
            ["decide", "circa:0", "--label", "no"],
            ["release"],
        ):
            command(*curate, *words)
        for name, *versions in (("verify", "1.0.0"), ("diff", "1.0.0", "1.1.0")):
            paths = [Path(folder, "data/curated", version) for version in versions]
            costs = side_by_side(
                lambda name=name, versions=versions: command(*curate, name, *versions),
                lambda paths=paths: command(sys.executable, "-c", READ, *paths),
            )
            compare(f"{name}, times reading with pandas", *costs, at_most=3)
