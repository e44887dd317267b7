"""A model's answers on disk, so that none is asked for twice."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from curation.core.errors import require_format
from curation.core.files import cannot_write
from curation.core.text import digest

_FORMAT = 1


def key_of(request: object) -> str:
    return digest(orjson.dumps(request).decode(), 24)


class SavedReplies:
    """The file in `folder` of one model, whose `identity` changes whenever its answers may."""

    def __init__(self, folder: Path, identity: str, name: str) -> None:
        self._path, self._name = folder / f"{digest(identity)}.jsonl", name
        self._by_key: dict[str, Any] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(orjson.JSONDecodeError):  # A line torn by a kill is asked for again.
                require_format(saved := orjson.loads(line), _FORMAT, str(self._path))
                self._by_key[saved["request"]] = saved["reply"]

    def get(self, request: object) -> Any:
        return self._by_key.get(key_of(request))

    def add(self, request: object, reply: object) -> None:
        line = {"format": _FORMAT, "model": self._name, "request": key_of(request), "reply": reply}
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            # One append for a whole line, which starts afresh even after a torn one.
            with self._path.open("ab", buffering=0) as file:
                file.write(b"\n" + orjson.dumps(line))
        except OSError as error:
            raise cannot_write(self._path, error) from error
        self._by_key[key_of(request)] = reply
