"""Reading votes: 5,000,000 of them beside earlier versions, and a wide table beside a tenth."""

import random
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

from scale import generate

from measure import CURATE, ROOT, command, compare, released_package, side_by_side


def write_wide(path, columns):
    rng = random.Random(0)
    rows = [["id", *(f"person{n}" for n in range(columns - 1))]]
    rows += [[str(n), *rng.choices(["yes", "no", ""], k=columns - 1)] for n in range(20)]
    path.write_text("\n".join(map(",".join, rows)))
    return path


def under(package, *words):
    return command("env", f"PYTHONPATH={package}", *CURATE, *words)


def add_votes(package, files):
    rmtree(space := files / "space", ignore_errors=True)
    words = ["--source", "generated", *["--language", "en"] * (package == ROOT)]
    under(package, "-C", space, "add", "items", files / "items.csv", *words)
    return under(package, "-C", space, "add", "votes", files / "votes.csv")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tables = (write_wide(folder / f"{size}.csv", size) for size in (16_384, 1638))
        runs = (partial(command, *CURATE, "agree", table) for table in tables)
        compare("16,384 columns, times 1,638", *side_by_side(*runs, repeats=3), at_most=12)
        files, packages = generate(folder / "files", 1_000_000), (ROOT, released_package(folder))
        runs = (partial(under, package, "agree", files / "votes.csv") for package in packages)
        compare("agree, times 0.2.0's", *side_by_side(*runs, repeats=3), at_most=1)
        packages = (ROOT, released_package(folder, "0.4.0"))
        runs = (partial(add_votes, package, files) for package in packages)
        compare("add votes, times 0.4.0's", *side_by_side(*runs, repeats=3), at_most=1)
