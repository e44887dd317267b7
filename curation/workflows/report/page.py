"""`curate report`: one HTML file that needs no network."""

import base64
import gzip
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import orjson
from jinja2 import Environment, PackageLoader, StrictUndefined

from curation.core.columns import to_records
from curation.core.files import write_file
from curation.core.messages import step
from curation.core.schema import RELEASED, STATUS_MEANINGS
from curation.dataset.checks.registry import CHECKS
from curation.dataset.state import State, load_state
from curation.ranking.queue import Ranking
from curation.version import __version__
from curation.workflows.report import sections
from curation.workflows.report.queue import suspect_columns
from curation.workflows.status import summarise
from curation.workspace import Workspace, WorkspaceLike, open_workspace

REPORT = "report.html"
_TEMPLATES = Path(__file__).with_name("templates")


def make_report(out: str | PathLike[str] | None = None, *, workspace: WorkspaceLike = ".") -> Path:
    """Write one HTML page, which needs no network, on the items, suspects, votes and models.

    It has annotators' names, so it is for the team and not for publication.

    Args:
        out: The file to write. By default, reports/report.html in the workspace.
        workspace: The workspace's folder.

    Returns:
        The path of the page.

    Raises:
        CurateError: The workspace has no items, or its files cannot be read.

    Example:
        >>> path = curation.make_report()
        >>> path.name, "Curation report" in path.read_text("utf-8")
        ('report.html', True)
    """
    space = open_workspace(workspace)
    state = load_state(space)
    path = space.report_path(REPORT) if out is None else Path(out).expanduser()
    write_report(space, state, path)
    return path


def write_report(space: Workspace, state: State, path: Path) -> None:
    """Write the report on a state that is already loaded."""
    ranking = Ranking(space, state, state.names(None))
    suspects = suspect_columns(ranking)
    step("Writing the report")
    page = _render(
        sources=to_records(summarise(state)),
        agreement=sections.agreement_rows(state),
        annotators=sections.annotator_rows(state),
        results=sections.group_results(space),
        findings=ranking.findings["check"].value_counts().to_dict(),
        notes=ranking.notes,
        listed=len(suspects["id"]),
        simulated=int(state.counted["simulated"].sum()),
        # Compressed, it is a tenth of the size, and no item's text can end the element it is in.
        data=base64.b64encode(gzip.compress(orjson.dumps(suspects), 4, mtime=0)).decode(),
    )
    write_file(path, page.encode())


def _render(**parts: Any) -> str:
    environment = Environment(
        loader=PackageLoader("curation.workflows.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["n"] = "{:,}".format
    script, style = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.js", "page.css"))
    return environment.get_template("page.html.jinja").render(
        parts,
        script=script,
        script_hash=base64.b64encode(sha256(script.encode()).digest()).decode(),
        style=style,
        checks=CHECKS,
        meanings=STATUS_MEANINGS,
        released=RELEASED,
        version=__version__,
    )
