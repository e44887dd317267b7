"""`curate studio`: a Label Studio of the workspace's own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
import requests
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from curation.annotation.label_studio.client import Client, stored_account
from curation.core.errors import CurateError
from curation.core.files import write_file
from curation.core.messages import notice, step
from curation.workspace import Workspace, WorkspaceLike, open_workspace

VERSION = "1.23.2"
ENVIRONMENT = "CURATE_STUDIO_ENV"
_START_SECONDS = 600
_QUIET = {
    "LATEST_VERSION_CHECK": "false",
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
}
# Its standard input closes when curate ends, however that happens, and then the server goes too.
_LAUNCHER = """
import os, sys, threading
def watch():
    os.read(0, 1)
    os.killpg(0, 9) if hasattr(os, "killpg") else os._exit(0)
threading.Thread(target=watch, daemon=True).start()
from label_studio.server import main
sys.exit(main())
"""


@dataclass(frozen=True)
class Studio:
    url: str
    invitation: str
    account: Path
    """An owner-only file with the administrator's address, password and token."""
    _process: subprocess.Popen[bytes] = field(repr=False)

    def wait(self) -> None:
        """Block for as long as the server runs."""
        self._process.wait()
        raise CurateError(f"Label Studio stopped. Its log is {self.account.with_name('log.txt')}.")


def environment() -> Path:
    return Path(
        os.environ.get(ENVIRONMENT) or user_cache_path("curate") / f"label-studio-{VERSION}"
    )


def install() -> Path:
    """The Python of Label Studio's own environment. It pins pyarrow, so it cannot share ours."""
    home = environment()
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "installing.lock"):
        if not shutil.which("label-studio", path=programs):
            notice(
                f"Installing Label Studio {VERSION} into {home}: 800 MB and a few minutes, once."
            )
            step("Installing Label Studio")
            pip = [programs / "python", "-m", "pip", "install", f"label-studio=={VERSION}"]
            with (home / "install.txt").open("wb") as log:
                for command in ([sys.executable, "-m", "venv", home], pip):
                    if subprocess.call(list(map(str, command)), stdout=log, stderr=log):
                        raise CurateError(
                            f"Label Studio could not be installed; {log.name} says why. Set "
                            f"{ENVIRONMENT} to a virtual environment that has it, or use a server."
                        )
    return programs / "python"


def _free_port(host: str, wanted: int | None, usual: int) -> int:
    """Label Studio would silently move to another port, so one is chosen here."""
    failure = None
    for port in (usual, 0) if wanted is None else (wanted,):
        try:
            with socket.create_server((host, port)) as trial:
                return int(trial.getsockname()[1])
        except (OSError, OverflowError) as error:
            failure = error
    raise CurateError(f"Cannot listen on {host}: {failure}. Give another --host or --port.")


def _account(space: Workspace) -> dict[str, Any]:
    if account := stored_account(space):
        return account
    new = {"email": "admin@localhost.localdomain", "password": secrets.token_urlsafe(16)}
    return {"format": 1, **new, "token": secrets.token_hex(20), "port": 8080}


@contextmanager
def studio(
    *, host: str = "127.0.0.1", port: int | None = None, workspace: WorkspaceLike = "."
) -> Iterator[Studio]:
    """Run Label Studio, with its data in the workspace, for the length of a `with` block."""
    space = open_workspace(workspace)
    space.studio.mkdir(parents=True, exist_ok=True)
    space.studio.chmod(0o700)
    write_file(space.studio / ".gitignore", b"*\n")
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(space.studio / "running.lock", timeout=0))
        except Timeout:
            url = _account(space).get("url")
            raise CurateError(
                f"This workspace's Label Studio is running already, at {url}."
            ) from None
        account, python = _account(space), install()
        port = _free_port(host, port, account["port"])
        everywhere = host == "0.0.0.0"
        account |= {"port": port, "url": f"http://{'127.0.0.1' if everywhere else host}:{port}"}
        write_file(
            path := space.studio / "account.json", orjson.dumps(account, option=orjson.OPT_INDENT_2)
        )
        path.chmod(0o600)
        process = stack.enter_context(_running(python, space, account, host))
        _wait_until_ready(process, account["url"], space.studio / "log.txt")
        invitation = Client(account["url"], account["token"]).repeat("GET", "invite")["token"]
        url = f"http://{socket.gethostname()}:{port}" if everywhere else account["url"]
        yield Studio(url, f"{url}/user/signup/?token={invitation}", path, process)


@contextmanager
def _running(
    python: Path, space: Workspace, account: dict[str, Any], host: str
) -> Iterator[subprocess.Popen[bytes]]:
    # Secrets go by the environment, since anyone on the machine can read a command line.
    settings = {
        "LABEL_STUDIO_BASE_DATA_DIR": str(space.studio.resolve()),
        "LABEL_STUDIO_USERNAME": account["email"],
        "LABEL_STUDIO_PASSWORD": account["password"],
        "LABEL_STUDIO_USER_TOKEN": account["token"],
        "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
    }
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("HOST", "PYTHONPATH")
    }
    start = ["start", "--no-browser", "--internal-host", host, "--port", str(account["port"])]
    with (
        (space.studio / "log.txt").open("wb") as log,
        subprocess.Popen(
            [python.absolute(), "-c", _LAUNCHER, *start, "--enable-legacy-api-token"],
            env=inherited | _QUIET | settings,
            cwd=space.studio,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                if os.name == "posix":
                    os.killpg(process.pid, signal.SIGTERM)
                else:
                    process.terminate()


def _wait_until_ready(process: subprocess.Popen[bytes], url: str, log: Path) -> None:
    step("Starting Label Studio, which takes about a minute the first time")
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(requests.RequestException):
            if requests.get(f"{url}/health", timeout=5).ok:
                return
        time.sleep(0.5)
    raise CurateError(f"Label Studio did not start. Its log is {log}.")
