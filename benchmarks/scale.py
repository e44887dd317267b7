"""A whole study on 100,000 and 1,000,000 generated items, with five simulated votes on each.

The votes come in two ways: as a table of the user's own, which becomes 5,000,000 lines of the
human record, and as upstream's votes in a file laid out like Circa's.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import CURATE, command, verdict

SIZES = (100_000, 1_000_000)


def study(files, space, own):
    """Each step's cost, in order."""
    space.mkdir()
    (space / "curation.toml").write_text("count_simulated = true\n")
    source = "generated" if own else "circa"
    more = space / "more.csv"
    more.write_text((files / "more.csv").read_text().replace("generated:", f"{source}:"))
    first = {
        "add items": ["add", "items", files / "items.csv", "--source", source],
        "add votes": ["add", "votes", files / "votes.csv"],
    }
    steps = (first if own else {"import": ["import", "circa", "--from", files]}) | {
        "flag": ["flag"],
        "agree": ["agree"],
        "release": ["release"],
        "add a round": ["add", "votes", more],
        "release again": ["release"],
        "diff": ["diff", "1.0.0", "1.1.0"],
        "report": ["report"],
    }
    return {name: command(*CURATE, "-C", space, *words) for name, words in steps.items()}


def measure(size):
    with TemporaryDirectory() as folder:
        files = Path(folder, "files")
        files.mkdir()
        # In a process of its own, since a child's peak memory starts from its parent's.
        script = f"import generated, pathlib; generated.write(pathlib.Path({str(files)!r}), {size})"
        subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent, check=True)
        return {
            f"{kind}, {step}": cost
            for kind in ("own tables", "a corpus")
            for step, cost in study(files, Path(folder, kind), kind == "own tables").items()
        }


if __name__ == "__main__":
    small, large = map(measure, SIZES)
    for step, cost in large.items():
        detail = f"{cost.seconds:.1f} s against {small[step].seconds:.1f} s"
        ratio = cost.seconds / small[step].seconds
        verdict(f"{step}, times a tenth of the data", ratio, at_most=12, detail=detail)
        verdict(f"{step}, peak MB", cost.megabytes, at_most=4000)
