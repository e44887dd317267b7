"""From a key press to the next item on the review page, in a real browser.

Name `corpora` or `scale` to run only that part.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright
from scale import SIZES, generate

from measure import CURATE, DATA, command, verdict

VERDICTS = 15
READING_MS = 1000
PRESS = """() => new Promise((done) => {
  const start = performance.now();
  const shown = new MutationObserver(() => done((performance.now() - start) / 1000));
  shown.observe(document.getElementById("text"), {childList: true});
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "1", bubbles: true}));
})"""


def time_verdicts(space):
    """Return the median seconds of a verdict, with a second to read each item, and the peak MB."""
    words = [*CURATE, "-C", space, "review", "--json", "--by", "simulated"]
    server = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
    try:
        printed = ""
        while not printed.rstrip().endswith("}"):
            printed += server.stdout.readline() or sys.exit("The server did not start.")
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(json.loads(printed)["url"] + "&queue=all", timeout=0)
            page.wait_for_selector("#labels button", timeout=300_000)
            seconds = [
                page.wait_for_timeout(READING_MS) or page.evaluate(PRESS) for _ in range(VERDICTS)
            ]
    finally:
        server.terminate()
    assert len((space / "data/annotations/decisions.jsonl").read_bytes().splitlines()) == VERDICTS
    return median(seconds), os.wait4(server.pid, 0)[2].ru_maxrss / 1024


def corpora(folder):
    command(*CURATE, "-C", folder, "run", "--from", DATA / "raw")
    ours = time_verdicts(folder)[0]
    words = ("--label", "no", "--by", "simulated")
    peer = median(
        command(*CURATE, "-C", folder, "decide", f"circa:{n}", *words).seconds for n in range(3)
    )
    verdict(
        "a verdict, times `curate decide`",
        ours / peer,
        at_most=0.1,
        detail=f"{ours:.3f} s against {peer:.2f} s",
    )


def scale(folder):
    found = []
    for size in SIZES:
        files = generate(folder / str(size), size)
        command(*CURATE, "-C", files / "space", "import", "circa", "--from", files)
        found.append(time_verdicts(files / "space"))
    (small, _), (large, peak) = found
    verdict(
        "a verdict, times a tenth of the items",
        large / small,
        at_most=3,
        detail=f"{large:.3f} s against {small:.3f} s",
    )
    verdict("peak MB", peak, at_most=4000)


if __name__ == "__main__":
    for part in (corpora, scale):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with TemporaryDirectory() as scratch:
                part(Path(scratch))
