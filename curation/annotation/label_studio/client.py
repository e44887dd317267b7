"""Label Studio's HTTP API.

The SDK is not used. Its retries double imported tasks, its listing takes any 404 for the last page,
and one of its errors prints the token.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import orjson
import requests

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
_TIMEOUT_SECONDS = (10, 120)


class UnsureError(CurateError):
    """A request failed in a way that may pass, and may have been carried out all the same."""


def waits() -> Iterator[None]:
    """A turn for each attempt, with a longer pause before each."""
    for attempt in range(ATTEMPTS):
        time.sleep(FIRST_WAIT_SECONDS * 2 ** (attempt - 1) if attempt else 0)
        yield


class Client:
    def __init__(self, url: str, token: str, attempts: int = ATTEMPTS) -> None:
        self._token, self._attempts = token.strip(), attempts
        self._url = (url if "://" in url else f"http://{url}").strip().rstrip("/")
        try:
            parts = urlsplit(self._url)
        except ValueError:
            raise CurateError(f"{URL} is not an address. Give one like http://host:8080.") from None
        self.address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        if not re.fullmatch(r"[\w.=+/-]+", self._token, re.ASCII):
            raise CurateError(f"{TOKEN} is not a token. Copy it from Account & Settings again.")
        self._session = requests.Session()
        # A personal access token is a JWT, which is exchanged for one that lasts five minutes.
        self._personal = self._token.count(".") == 2
        self._authorization = None if self._personal else f"Token {self._token}"

    def _sign(self, request: Any) -> Any:
        request.headers["Authorization"] = self._authorization
        return request

    def _once(
        self, method: str, path: str, body: object, query: dict[str, Any], *, signed: bool = True
    ) -> requests.Response:
        try:
            response = self._session.request(
                method,
                f"{self._url}/api/{path}",
                params=query,
                data=None if body is None else orjson.dumps(body),
                headers={"Content-Type": "application/json"},
                auth=self._sign if signed else None,
                timeout=_TIMEOUT_SECONDS,
                allow_redirects=False,
            )
        except requests.RequestException:
            raise UnsureError(
                f"Label Studio at {self.address} does not answer. Start it (`curate studio`), or "
                f"check {URL}, and run the command again."
            ) from None
        if response.status_code in (408, 429) or response.status_code >= 500:
            pause = response.headers.get("Retry-After", "")
            time.sleep(min(int(pause), 60) if pause.isdigit() else 0)
            raise UnsureError(
                f"Label Studio at {self.address} answered {response.status_code}. "
                "Run the command again later; nothing is doubled by that."
            )
        return response

    def send(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """One attempt, for a request that is not safe to repeat. A 404 gives None."""
        response = self._once(method, path, body, query) if self._authorization else None
        if self._personal and (response is None or response.status_code == 401):
            response = self._once(
                "POST", "token/refresh/", {"refresh": self._token}, {}, signed=False
            )
            if response.ok:
                self._authorization = f"Bearer {self._content(response).get('access')}"
                response = self._once(method, path, body, query)
            elif response.status_code == 400:
                response.status_code = 401
        return None if response is None or response.status_code == 404 else self._content(response)

    def _content(self, response: requests.Response) -> Any:
        status = response.status_code
        if status in (401, 403):
            raise CurateError(
                f"Label Studio at {self.address} refused the token ({status}). Set {TOKEN} to a "
                "personal access token from Account & Settings; legacy tokens are off by default."
            )
        with suppress(orjson.JSONDecodeError):
            content = orjson.loads(response.content or b"{}")
            if status < 300:
                return content
            if status >= 400:
                detail = str(content)[:400].replace(self._token, "…")
                raise CurateError(f"Label Studio at {self.address} refused a request: {detail}")
        raise self._not_studio()

    def _not_studio(self) -> CurateError:
        return CurateError(f"{self.address} does not answer as Label Studio does. Check {URL}.")

    def repeat(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        """A request that is safe to repeat, tried until it gets through."""
        for attempt, _ in enumerate(waits(), 1):
            try:
                return self.send(method, path, body, **query)
            except UnsureError:
                if attempt >= min(self._attempts, ATTEMPTS):
                    raise
        raise AssertionError

    def projects(self, marker: str) -> list[dict[str, Any]]:
        """The projects whose form has the marker, oldest first."""
        found: list[dict[str, Any]] = []
        page: Any = {"next": True}
        while page["next"]:
            page = self.repeat(
                "GET",
                "projects/",
                page=len(found) // 100 + 1,
                page_size=100,
                include="id,label_config",
            )
            if not isinstance(page, dict) or "results" not in page:
                raise self._not_studio()
            found += page["results"]
        return sorted(
            (p for p in found if marker in (p["label_config"] or "")), key=lambda p: p["id"]
        )

    def tasks(self, project: int) -> list[dict[str, Any]]:
        """Every task with its annotations and drafts, or an error. A part is never returned."""
        for _ in waits():
            found: dict[int, dict[str, Any]] = {}
            number, total = 0, 1
            while number * _PAGE < total:
                number += 1
                page = self.repeat(
                    "GET",
                    "tasks/",
                    project=project,
                    fields="all",
                    include=_FIELDS,
                    page=number,
                    page_size=_PAGE,
                )
                if page is None:
                    break
                found |= {task["id"]: task for task in page["tasks"]}
                total = page["total"]
                step(f"Read {len(found):,} of {total:,} tasks")
            if len(found) == total:
                return [found[at] for at in sorted(found)]
        raise CurateError(
            f"The tasks of project {project} at {self.address} kept changing while they were read. "
            "Run the command again."
        )

    def users(self) -> dict[int, str]:
        return {user["id"]: user["email"] for user in self.repeat("GET", "users/") or ()}


def credentials(workspace: Workspace) -> tuple[str, str] | None:
    """The server that the environment names, or else the workspace's own."""
    if url := os.environ.get(URL):
        if not os.environ.get(TOKEN):
            raise CurateError(f"{URL} is set and {TOKEN} is not. Set it to your access token.")
        return url, os.environ[TOKEN]
    account = stored_account(workspace)
    return (account["url"], account["token"]) if account else None


def stored_account(workspace: Workspace) -> dict[str, Any] | None:
    """The login of the workspace's own server, if that has ever run."""
    if not (path := workspace.studio / "account.json").exists():
        return None
    with suppress(orjson.JSONDecodeError):
        if isinstance(account := orjson.loads(path.read_bytes()), dict):
            require_format(account, 1, str(path))
            if {"url", "port", "email", "password", "token"} <= account.keys():
                return account
    raise CurateError(f"{path} is damaged. Restore it from a copy, or set {URL} and {TOKEN}.")


def connect(workspace: Workspace, attempts: int = ATTEMPTS) -> Client:
    if not (found := credentials(workspace)):
        raise CurateError(
            f"There is no Label Studio to use. Run `curate studio` in another terminal, or set "
            f"{URL} and {TOKEN}. Without a server, use `curate round sheets`."
        )
    return Client(*found, attempts)
