"""Turn the failures of the Hub's client into messages. This is slow to import."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import huggingface_hub as hf
from huggingface_hub.errors import HfHubHTTPError

from curation.core.errors import CurateError

_TIMEOUT_SECONDS = 120
_AGAIN = "Run the command again; it takes up where it stopped."
_ANSWERS = {
    401: "The Hub did not accept your login. Run `hf auth login`, or set HF_TOKEN.",
    403: "Your token may not do that. Use one with write access to the repository.",
    404: "It is not there. Check the name and the version, and log in if it is private.",
    409: "The repository changed meanwhile. Look at what changed, and run the command again.",
    429: f"The Hub asks you to slow down. Wait a few minutes. {_AGAIN}",
}
_ANSWERS[412] = _ANSWERS[409]


@contextmanager
def hub_errors(repo: str, doing: str) -> Iterator[None]:
    """Give the Hub's client a timeout, which it lacks, and turn its failures into messages."""
    session = hf.get_session()
    session.timeout = _TIMEOUT_SECONDS
    transport = sys.modules[type(session).__module__.partition(".")[0]].HTTPError
    try:
        yield
    except (OSError, RuntimeError, ValueError, transport) as error:
        cause: BaseException | None = error
        while cause is not None and not isinstance(cause, HfHubHTTPError):
            cause = cause.__cause__
        status = cause.response.status_code if cause else None
        if status:
            fault = f"({status}). {_ANSWERS.get(status, _AGAIN)}"
        else:
            detail = str(error).strip().partition("\n")[0][:200]
            fault = f"({type(error).__name__}: {detail}). {_AGAIN}"
        raise CurateError(f"{repo}: {doing} failed {fault}") from None
