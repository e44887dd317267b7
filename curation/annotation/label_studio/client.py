"""Call Label Studio through its SDK, which is imported only when a server is used.

The SDK's retries are switched off, because they duplicate imported tasks. Its page iterators are
not used, because they take any 404 for the last page.
"""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, NoReturn
from urllib.parse import urlencode, urlsplit

import orjson
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from curation.core.errors import CurateError, require_format
from curation.core.messages import step
from curation.workspace import Workspace

URL, TOKEN = "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"
ATTEMPTS = 6
FIRST_WAIT_SECONDS = 0.5
_PAGE = 1000
# Asking for few fields is several times faster. The list applies to annotations' own fields too.
_FIELDS = (
    "id,data,annotations,draft_exists,created_at,updated_at,"
    "completed_by,updated_by,result,was_cancelled,lead_time"
)


class TransientError(CurateError):
    """A request failed, but may succeed later. The server may have carried it out all the same."""


def retrying(attempts: int = ATTEMPTS) -> Retrying:
    """Return a policy that retries after a `TransientError`, waiting longer each time.

    The last failure is raised as a plain `CurateError`, so that an outer loop does not retry it.
    """

    def give_up(state: RetryCallState) -> NoReturn:
        raise CurateError(str(state.outcome and state.outcome.exception())) from None

    return Retrying(
        retry=retry_if_exception_type(TransientError),
        stop=stop_after_attempt(attempts),
        wait=wait_exponential(FIRST_WAIT_SECONDS),
        retry_error_callback=give_up,
    )


class Client:
    """A connection to one server. Pass the methods of `sdk` to `send` or `repeat` to call them."""

    def __init__(self, url: str, token: str, attempts: int = ATTEMPTS) -> None:
        import httpx
        from label_studio_sdk import LabelStudio
        from label_studio_sdk.core.api_error import ApiError

        self._token, self._attempts = token.strip(), attempts
        try:
            parts = urlsplit((url if "://" in url else f"http://{url}").strip().rstrip("/"))
        except ValueError:
            raise CurateError(f"{URL} is not an address. Give one like http://host:8080.") from None
        # A password in the address would show in messages, and would be sent in the token's place.
        self.address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._server = f"Label Studio at {self.address}"
        self._not_studio = f"{self.address} does not answer as Label Studio does. Check {URL}."
        # The error that the SDK raises for a malformed token would print it.
        if not re.fullmatch(r"[\w.=+/-]+", self._token, re.ASCII):
            raise CurateError(f"{TOKEN} is not a token. Copy it from Account & Settings again.")
        timeout = httpx.Timeout(120, connect=10)
        self._http = httpx.Client(timeout=timeout, event_hooks={"response": [self._check_status]})
        try:
            self.sdk = LabelStudio(  # type: ignore[no-untyped-call]
                base_url=self.address, api_key=self._token, httpx_client=self._http, max_retries=0
            )
        except ApiError:
            raise CurateError(f"{TOKEN} has expired. Make another in Account & Settings.") from None

    def _check_status(self, response: Any) -> None:
        """Raise for a failed response. This also sees the SDK's own requests for access tokens."""
        status, request = response.status_code, response.request
        if status in (408, 429) or status >= 500:
            pause = response.headers.get("Retry-After", "")
            time.sleep(min(int(pause), 60) if pause.isdigit() else 0)
            raise TransientError(
                f"{self._server} answered {status}. Run the command again later; that duplicates "
                "nothing."
            )
        if status in (401, 403) or (status == 400 and request.url.path.endswith("/refresh/")):
            refusal = (
                f"{self._server} refused the token ({status}). Set {TOKEN} to a personal access "
                "token from Account & Settings; legacy tokens are off by default."
            )
            if status == 401 and request.headers.get("Authorization", "").startswith("Bearer"):
                self.sdk.get_auth_headers(refresh=True)  # The server's clock may be ahead.
                raise TransientError(refusal)
            raise CurateError(refusal)
        if status >= 400 and status != 404:
            detail = str(orjson.loads(response.read())).replace(self._token, "…")[:400]
            raise CurateError(f"{self._server} refused a request: {detail}")
        response.raise_for_status()

    def send(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Make a request once, and return its result, or None after a 404."""
        import httpx
        from label_studio_sdk.core.api_error import ApiError

        try:
            return method(*arguments, **options)
        except (httpx.RequestError, httpx.InvalidURL):
            raise TransientError(
                f"{self._server} does not answer. Start it (`curate studio`), or check {URL}, and "
                "run the command again."
            ) from None
        except (httpx.HTTPStatusError, ApiError, ValueError, TypeError, AttributeError) as error:
            if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == 404:
                return None
            raise CurateError(self._not_studio) from None

    def repeat(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Send a request that is safe to repeat, and retry it after a transient failure."""
        return retrying(self._attempts)(self.send, method, *arguments, **options)

    def find_projects(self, marker: str) -> list[int]:
        """Return the ids of the projects whose form contains the marker, oldest first."""
        ids, query = [], {"page_size": 100, "include": "id,label_config"}
        for number in count(1):
            page = self.repeat(self.sdk.projects.list, page=number, **query)
            if page is None or page.items is None:
                raise CurateError(self._not_studio)
            ids += [project.id for project in page.items if marker in (project.label_config or "")]
            if not page.response.next:
                break
        return sorted(ids)

    def list_tasks(self, project: int) -> list[dict[str, Any]]:
        """Return all of a project's tasks with their annotations. A partial list is an error."""
        return retrying()(self._read_pages, project)

    def _read_pages(self, project: int) -> list[dict[str, Any]]:
        tasks: dict[int, dict[str, Any]] = {}
        number, total = 1, 1
        while (number - 1) * _PAGE < total:
            if not (page := self.repeat(self._get_page, project, number)):
                break
            tasks |= {task["id"]: task for task in page["tasks"]}
            number, total = number + 1, page["total"]
            step(f"Read {len(tasks):,} of {total:,} tasks")
        if len(tasks) != total:
            raise TransientError(
                f"The tasks of project {project} at {self.address} kept changing while they were "
                "read. Run the command again."
            )
        return [task for _, task in sorted(tasks.items())]

    def _get_page(self, project: int, number: int) -> Any:
        """Return a page of tasks as JSON, since building the SDK's models would slow a pull."""
        query = {"project": project, "page": number, "page_size": _PAGE}
        url = f"{self.address}/api/tasks/?fields=all&include={_FIELDS}&{urlencode(query)}"
        return self._http.get(url, headers=self.sdk.get_auth_headers()).json()


def find_credentials(workspace: Workspace) -> tuple[str, str] | None:
    """Return the address and token that the environment names, or else the workspace's own."""
    if url := os.environ.get(URL):
        if not os.environ.get(TOKEN):
            raise CurateError(f"{URL} is set and {TOKEN} is not. Set it to your access token.")
        return url, os.environ[TOKEN]
    account = load_account(workspace)
    return (account["url"], account["token"]) if account else None


def load_account(workspace: Workspace) -> dict[str, Any] | None:
    """Return the login of the workspace's own server, or None if it has never run."""
    if not (path := workspace.studio / "account.json").exists():
        return None
    with suppress(orjson.JSONDecodeError):
        if isinstance(account := orjson.loads(path.read_bytes()), dict):
            require_format(account, 1, str(path))
            if {"url", "port", "email", "password", "token"} <= account.keys():
                return account
    raise CurateError(f"{path} is damaged. Restore it from a copy, or set {URL} and {TOKEN}.")


def connect(workspace: Workspace) -> Client:
    """Return a client for the server that the workspace uses."""
    if not (credentials := find_credentials(workspace)):
        raise CurateError(
            "There is no Label Studio to use. Run `curate studio` in another terminal, or set "
            f"{URL} and {TOKEN}. Without a server, use `curate round sheets`."
        )
    return Client(*credentials)
