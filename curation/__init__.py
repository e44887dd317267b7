"""Find, relabel and release the wrong labels in implicature benchmarks.

The names here are the whole public interface. Each is imported when first used, so that the
command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from curation.errors import CurateError
from curation.version import __version__

if TYPE_CHECKING:
    from curation.agreement.agree import agree
    from curation.agreement.annotators import annotators
    from curation.agreement.consensus import consensus
    from curation.evaluate.contrast.run import contrast
    from curation.evaluate.pragmatics.run import pragmatics
    from curation.evaluate.run import run_eval
    from curation.evaluate.score import score
    from curation.pipeline import demo, run
    from curation.release.build import make_release
    from curation.release.diff import diff
    from curation.release.load import load
    from curation.release.publish import publish
    from curation.release.verify import verify
    from curation.report.page import make_report
    from curation.rounds.add_votes import add_votes
    from curation.rounds.decisions import decide, open_items
    from curation.rounds.label_studio.push import push_round
    from curation.rounds.label_studio.server import studio
    from curation.rounds.progress import round_status
    from curation.rounds.pulling import pull_round
    from curation.rounds.selection import new_round
    from curation.rounds.sheets import write_sheets
    from curation.sources.adding import add_items
    from curation.sources.importing import import_sources
    from curation.suspects.adding import add_predictions
    from curation.suspects.ranking import flag
    from curation.views.export import export
    from curation.views.show import show
    from curation.views.status import status
    from curation.workspace.repair import repair

_HOMES = {
    "add_items": "sources.adding",
    "add_predictions": "suspects.adding",
    "add_votes": "rounds.add_votes",
    "agree": "agreement.agree",
    "annotators": "agreement.annotators",
    "consensus": "agreement.consensus",
    "contrast": "evaluate.contrast.run",
    "decide": "rounds.decisions",
    "demo": "pipeline",
    "diff": "release.diff",
    "export": "views.export",
    "flag": "suspects.ranking",
    "import_sources": "sources.importing",
    "load": "release.load",
    "make_release": "release.build",
    "make_report": "report.page",
    "new_round": "rounds.selection",
    "open_items": "rounds.decisions",
    "pragmatics": "evaluate.pragmatics.run",
    "publish": "release.publish",
    "pull_round": "rounds.pulling",
    "push_round": "rounds.label_studio.push",
    "repair": "workspace.repair",
    "round_status": "rounds.progress",
    "run": "pipeline",
    "run_eval": "evaluate.run",
    "score": "evaluate.score",
    "show": "views.show",
    "status": "views.status",
    "studio": "rounds.label_studio.server",
    "verify": "release.verify",
    "write_sheets": "rounds.sheets",
}
__all__ = [
    "CurateError",
    "__version__",
    "add_items",
    "add_predictions",
    "add_votes",
    "agree",
    "annotators",
    "consensus",
    "contrast",
    "decide",
    "demo",
    "diff",
    "export",
    "flag",
    "import_sources",
    "load",
    "make_release",
    "make_report",
    "new_round",
    "open_items",
    "pragmatics",
    "publish",
    "pull_round",
    "push_round",
    "repair",
    "round_status",
    "run",
    "run_eval",
    "score",
    "show",
    "status",
    "studio",
    "verify",
    "write_sheets",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'curation' has no attribute {name!r}")
        return getattr(import_module(f"curation.{_HOMES[name]}"), name)
