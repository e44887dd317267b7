"""Put prompts to a model, once each. Every answer is saved as it comes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import orjson

from curation.core.errors import CurateError, require_format
from curation.core.files import cannot_write
from curation.core.messages import count, notice, step
from curation.core.text import digest
from curation.models.causal import Causal
from curation.models.encoder import Encoder
from curation.models.hosted import Hosted
from curation.models.loading import identity, kind_of
from curation.workspace import Workspace

Save = Callable[[int, Any], None]
Schema = Mapping[str, Any]
_FORMAT = 1
_CHUNK = 1024


class ModelRunner:
    """One model, and its answers in data/predictions/replies/."""

    def __init__(
        self,
        space: Workspace,
        name: str,
        hosted: Hosted | None,
        confirm: Callable[[str], bool] | None,
    ) -> None:
        self.name, self.hosted, self._confirm = name, hosted, confirm
        if hosted:
            self.kind, who = "hosted", f"{name} {hosted.base_url} {hosted.temperature}"
        else:
            self.kind, config = kind_of(name, ("causal", "nli"))
            self._causal, who = Causal(name, config), identity(name, config)
        self._path = space.predictions / "replies" / f"{digest(who)}.jsonl"
        self._known: dict[str, Any] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(orjson.JSONDecodeError):  # Torn by a kill, and asked again.
                require_format(saved := orjson.loads(line), _FORMAT, str(self._path))
                self._known[saved["request"]] = saved["reply"]

    def _ask(self, requests: Sequence[Any], run: Callable[[list[Any], Save], None]) -> list[Any]:
        """Each request's reply, or None where the call failed."""
        keys = [digest(orjson.dumps(request).decode(), 24) for request in requests]
        due = {
            key: request
            for key, request in zip(keys, requests, strict=True)
            if key not in self._known
        }
        order, before = list(due), len(self._known)

        def save(at: int, reply: Any) -> None:
            line = {"format": _FORMAT, "model": self.name, "request": order[at], "reply": reply}
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                # One append for a whole line, which starts afresh even after a torn one.
                with self._path.open("ab", buffering=0) as file:
                    file.write(b"\n" + orjson.dumps(line))
            except OSError as error:
                raise cannot_write(self._path, error) from error
            self._known[order[at]] = reply
            step(f"{self.name}: {len(self._known) - before:,} of {len(due):,} answers")

        if due:
            run(list(due.values()), save)
        return [self._known.get(key) for key in keys]

    def likelihoods(
        self, requests: Sequence[tuple[str, Sequence[str]]], prefix: Sequence[object]
    ) -> list[Any]:
        """Requests with one `prefix` start alike, and are run together."""
        together = {request[0]: key for request, key in zip(requests, prefix, strict=True)}

        def run(due: list[Any], save: Save) -> None:
            for key in dict.fromkeys(prefix):
                some = [at for at, request in enumerate(due) if together[request[0]] == key]
                for at, scores in (
                    self._causal.likelihoods([due[at] for at in some]) if some else ()
                ):
                    save(some[at], scores)

        return self._ask(requests, run)

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Any]:
        def run(due: list[Any], save: Save) -> None:
            encoder = Encoder(self.name, ("nli",))
            order = sorted(range(len(due)), key=lambda at: sum(map(len, due[at])))
            for chunk in (order[start : start + _CHUNK] for start in range(0, len(due), _CHUNK)):
                logits = encoder.run([due[at] for at in chunk], state=False)
                for at, row in zip(chunk, logits.tolist(), strict=True):
                    save(at, row)

        return self._ask(pairs, run)

    def texts(
        self,
        prompts: Sequence[str],
        tokens: int,
        schemas: Sequence[Schema] | None = None,
        *,
        chat: bool = True,
    ) -> list[Any]:
        if schemas and not self.hosted:
            return self._constrained(prompts, schemas)

        def run(due: list[Any], save: Save) -> None:
            asked = [request[0] for request in due]
            if self.hosted:
                self._announce(asked, tokens, len(set(prompts)))
                self.hosted.complete(asked, tokens, [request[2] for request in due], save)
            else:
                for at, text in self._causal.complete(asked, tokens, chat=chat):
                    save(at, text)

        forms: Iterable[Schema | None] = schemas or [None] * len(prompts)
        return self._ask(
            [(prompt, tokens, form, chat) for prompt, form in zip(prompts, forms, strict=True)], run
        )

    def _announce(self, prompts: Sequence[str], tokens: int, total: int) -> None:
        size = (
            f"{count(len(prompts), 'call')} to {self.name}, with about "
            f"{sum(map(len, prompts)) // 4:,} tokens in "
            f"and at most {tokens * len(prompts):,} out."
        )
        notice(size + " Saved answers are not asked for again." * (total > len(prompts)))
        if self._confirm and not self._confirm(size):
            raise CurateError("Nothing was sent. Give --yes to go ahead.")

    def _constrained(self, prompts: Sequence[str], schemas: Sequence[Schema]) -> list[Any]:
        """Decoding under a schema with one property comes to the likeliest of its values."""
        requests, keys = [], []
        for prompt, schema in zip(prompts, schemas, strict=True):
            ((key, form),) = schema["properties"].items()
            opening = "{" + orjson.dumps(key).decode() + ":"
            start = self._causal.as_chat(prompt) if self._causal.is_chat else f"{prompt} "
            ends = [f" {orjson.dumps(value).decode()}" for value in form.get("enum", (False, True))]
            requests.append((start + opening, ends))
            keys.append(opening)
        found = self.likelihoods(requests, [prompt[:40] for prompt in prompts])
        return [
            f"{opening}{ends[scores.index(max(scores))]}}}"
            for opening, (_, ends), scores in zip(keys, requests, found, strict=True)
        ]
