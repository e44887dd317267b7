"""Put prompts to a local or hosted model, and save each reply so that none is asked for twice."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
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

Save = Callable[[int, Any], None]
Schema = Mapping[str, Any]
_FORMAT = 1
_CHUNK = 1024


def _key_of(request: object) -> str:
    return digest(orjson.dumps(request).decode(), 24)


class ModelRunner:
    """One model, with its replies saved in a file of `folder`.

    `confirm` is shown the size of a hosted run before anything is sent, and may refuse it.
    """

    def __init__(
        self,
        folder: Path,
        name: str,
        hosted: Hosted | None = None,
        confirm: Callable[[str], bool] | None = None,
    ) -> None:
        self.name, self.hosted, self._confirm = name, hosted, confirm
        if hosted:
            self.kind, model_id = "hosted", f"{name} {hosted.base_url} {hosted.temperature}"
        else:
            self.kind, config = kind_of(name, ("causal", "nli"))
            self._causal, model_id = Causal(name, config), identity(name, config)
        self._path = folder / f"{digest(model_id)}.jsonl"
        self._replies: dict[str, Any] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(orjson.JSONDecodeError):  # A line torn by a kill is asked for again.
                require_format(saved := orjson.loads(line), _FORMAT, str(self._path))
                self._replies[saved["request"]] = saved["reply"]

    def _ask(self, requests: Sequence[Any], run: Callable[[list[Any], Save], None]) -> list[Any]:
        """Return each request's reply, or None where the call failed. `run` gets the new ones."""
        keys = [*map(_key_of, requests)]
        by_key = dict(zip(keys, requests, strict=True))
        due, before = [key for key in by_key if key not in self._replies], len(self._replies)

        def save(at: int, reply: Any) -> None:
            line = {"format": _FORMAT, "model": self.name, "request": due[at], "reply": reply}
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                # One append for a whole line, which starts afresh even after a torn one.
                with self._path.open("ab", buffering=0) as file:
                    file.write(b"\n" + orjson.dumps(line))
            except OSError as error:
                raise cannot_write(self._path, error) from error
            self._replies[due[at]] = reply
            step(f"{self.name}: {len(self._replies) - before:,} of {len(due):,} answers")

        if due:
            run([by_key[key] for key in due], save)
        return [self._replies.get(key) for key in keys]

    def likelihoods(
        self, requests: Sequence[tuple[str, Sequence[str]]], groups: Sequence[str] = ()
    ) -> list[Any]:
        """Return the log-probability of each continuation of each prompt.

        `groups` names a group for each request. The prompts of one group should start alike, since
        their common start is run only once.
        """
        group_of = {request[0]: group for request, group in zip(requests, groups, strict=False)}

        def run(due: list[Any], save: Save) -> None:
            for group in dict.fromkeys(group_of.get(prompt) for prompt, _ in due):
                chosen = [at for at, (prompt, _) in enumerate(due) if group_of.get(prompt) == group]
                for at, scores in self._causal.likelihoods([due[at] for at in chosen]):
                    save(chosen[at], scores)

        return self._ask(requests, run)

    def classify(self, pairs: Sequence[tuple[str, str]]) -> list[Any]:
        """Return an NLI model's logits for each premise and hypothesis, in class order."""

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
        """Return the reply to each prompt (JSON, with `schemas`), or None where it failed."""
        if schemas and not self.hosted:
            return self._decode_constrained(prompts, schemas)

        def run(due: list[Any], save: Save) -> None:
            asked = [request[0] for request in due]
            if self.hosted:
                self._confirm_size(asked, tokens, len(set(prompts)))
                self.hosted.complete(asked, tokens, [request[2] for request in due], save)
            else:
                for at, text in self._causal.complete(asked, tokens, chat=chat):
                    save(at, text)

        each = zip_longest(prompts, schemas or ())
        return self._ask([(prompt, tokens, schema, chat) for prompt, schema in each], run)

    def texts_with_tokens(
        self, prompts: Sequence[str], tokens: int, is_usable: Callable[[int, Any], object]
    ) -> list[Any]:
        """Return a hosted model's replies with token probabilities, as `Hosted.complete` does.

        With more `tokens` than before, only the replies that were not usable are asked for again.
        """

        def run(due: list[Any], save: Save) -> None:
            assert self.hosted
            self._confirm_size(asked := [request[0] for request in due], tokens, len(set(prompts)))
            self.hosted.complete(
                asked,
                tokens,
                [None] * len(due),
                lambda at, reply: save(at, reply | {"limit": tokens}),
                with_tokens=True,
            )

        requests = [(prompt, "with tokens") for prompt in prompts]
        for at, key in enumerate(map(_key_of, requests)):
            reply = self._replies.get(key)
            if reply and reply["limit"] < tokens and not is_usable(at, reply):
                del self._replies[key]
        return self._ask(requests, run)

    def before_reply(self, prompt: str) -> str:
        """Return the text that a local model's reply to a prompt would follow."""
        return self._causal.as_chat(prompt) if self._causal.is_chat else f"{prompt} "

    def _confirm_size(self, prompts: Sequence[str], tokens: int, total: int) -> None:
        size = (
            f"{count(len(prompts), 'call')} to {self.name}, with about "
            f"{sum(map(len, prompts)) // 4:,} tokens in "
            f"and at most {tokens * len(prompts):,} out."
        )
        notice(size + " Saved answers are not asked for again." * (total > len(prompts)))
        if self._confirm and not self._confirm(size):
            raise CurateError("Nothing was sent. Give --yes to go ahead.")

    def _decode_constrained(self, prompts: Sequence[str], schemas: Sequence[Schema]) -> list[Any]:
        """Return JSON for one-property schemas, by choosing the property's likeliest value."""
        requests, openings = [], []
        for prompt, schema in zip(prompts, schemas, strict=True):
            ((key, form),) = schema["properties"].items()
            opening = "{" + orjson.dumps(key).decode() + ":"
            ends = [f" {orjson.dumps(value).decode()}" for value in form.get("enum", (False, True))]
            requests.append((self.before_reply(prompt) + opening, ends))
            openings.append(opening)
        likelihoods = self.likelihoods(requests, [prompt[:40] for prompt in prompts])
        return [
            f"{opening}{ends[scores.index(max(scores))]}}}"
            for opening, (_, ends), scores in zip(openings, requests, likelihoods, strict=True)
        ]
