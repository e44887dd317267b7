"""Models behind an API, through any-llm and the vendors' own clients."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from curation.core.errors import CurateError
from curation.core.messages import count, notice
from curation.core.text import parse_number

PROVIDERS = {
    "openai": ("openai", "OPENAI_API_KEY"),
    "anthropic": ("anthropic", "ANTHROPIC_API_KEY"),
    "google": ("gemini", "GEMINI_API_KEY"),
    "cohere": ("cohere", "COHERE_API_KEY"),
    "ollama": ("ollama", None),
    "server": ("openai", "SERVER_API_KEY"),
}
"""The prefix of a model's name, with any-llm's provider and the variable that holds the key."""
FIRST_WAIT_SECONDS = 1.0
_ATTEMPTS = 5
_TIMEOUT_SECONDS = 300
_GIVE_UP_AFTER = 8
_FIRST_TOKENS = 8
_TOKEN_OPTIONS = {"logprobs": True, "top_logprobs": 5}
_OPTIONS_HINT = " Some models need --no-temperature, or more --max-tokens."
_Reply = tuple[Any, int | None]
"""A call's answer and its HTTP status, each None if there was none."""


def is_hosted(name: str) -> bool:
    """Return whether a model's name starts with a provider's prefix, as in `openai:MODEL`."""
    return ":" in name and name.partition(":")[0] in PROVIDERS


@dataclass
class Hosted:
    """A model behind an API, with the limits on how fast it may be called."""

    name: str
    base_url: str | None = None
    concurrency: int = 4
    per_minute: float | None = None
    temperature: float | None = 0.0

    def __post_init__(self) -> None:
        prefix, _, self._model = self.name.partition(":")
        self._provider, self._variable = PROVIDERS[prefix]
        if not self._model.strip():
            raise CurateError(f"Give the model's name too, as in {prefix}:NAME.")
        if prefix == "server" and not self.base_url:
            raise CurateError(
                f"Give the address of {self.name} with --base-url, as http://HOST/v1."
            )
        placeholder = "none" if prefix in ("server", "ollama") else None
        self._key = os.environ.get(self._variable or "", "").strip() or placeholder
        self._not_before = 0.0

    def _connect(self) -> Any:
        if not self._key:
            raise CurateError(f"{self.name} needs a key. Set {self._variable}.")
        try:
            from any_llm import AnyLLM
        except ImportError:
            raise CurateError(
                'A hosted model needs a client. In curate\'s folder, run: pip install ".[hosted]"'
            ) from None
        # Retries are made here, so that one rate limit pauses every worker.
        has_retries = self._provider in ("openai", "anthropic", "cohere")
        options: dict[str, Any] = {"max_retries": 0} if has_retries else {}
        if self._provider == "cohere" and self.base_url:
            options["base_url"] = self.base_url  # any-llm does not pass api_base on to Cohere.
        return AnyLLM.create(
            self._provider, self._key, self.base_url, unified_exceptions=True, **options
        )

    def complete(
        self,
        prompts: Sequence[str],
        tokens: int,
        schemas: Sequence[Mapping[str, Any] | None],
        save: Callable[[int, Any], None],
        with_tokens: bool = False,
    ) -> None:
        """Call `save` with each prompt's position and answer as it comes, unless its call fails.

        `with_tokens` makes an answer its `text` and its first `tokens`, each with the
        log-probabilities of its alternatives. A service that gives none has no tokens.
        """
        self._with_tokens = with_tokens
        self._asks_tokens = with_tokens and self._provider == "openai"
        requests = [
            self._build_request(*pair, tokens) for pair in zip(prompts, schemas, strict=True)
        ]
        self._stop_reasons: list[str] = []
        # A thread of its own, because a notebook's already runs an event loop.
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(asyncio.run, self._send_all(requests, save))
            try:
                failures = running.result()
            finally:
                # After Ctrl-C, calls that are paid for still finish and are saved.
                self._stop_reasons.append("")
        if reason := self._stop_reasons[0]:
            raise CurateError(
                f"{self.name}: {reason} The answers so far are saved; run it again to go on."
            )
        if failures:
            notice(
                f"{count(len(failures), 'call')} failed ({failures[-1]}) and are not scored. "
                "Run it again for those."
            )

    def _build_request(self, prompt: str, schema: object, tokens: int) -> dict[str, Any]:
        answer = {"name": "answer", "strict": True, "schema": schema}
        return {
            "messages": [{"role": "user", "content": prompt}],
            "max_tokens": tokens,
            "temperature": self.temperature,
            "response_format": {"type": "json_schema", "json_schema": answer} if schema else None,
        }

    async def _send_all(
        self, requests: Sequence[Any], save: Callable[[int, Any], None]
    ) -> list[str]:
        """Send the requests, a few at once, and return a description of each failure."""
        client, waiting, stop = self._connect(), enumerate(requests), self._stop_reasons
        failures: list[str] = []
        streak = 0

        async def work() -> None:
            nonlocal streak
            for position, request in waiting:
                if stop:
                    return
                text, status = await self._send_with_retries(client, request)
                streak = streak + 1 if text is None else 0
                if text is not None:
                    save(position, text)
                    continue
                # A vendor's own message is not shown, since some quote the key.
                failures.append(f"status {status}" if status else "no usable reply")
                if status in (401, 403):
                    stop.append(f"the key was refused ({status}). Check {self._variable}.")
                elif status == 404:
                    stop.append("there is no such model (404). Check its name and --base-url.")
                elif streak >= min(_GIVE_UP_AFTER, len(requests)):
                    hint = _OPTIONS_HINT if status in (400, 200) else ""
                    stop.append(f"{count(streak, 'call')} in a row failed ({failures[-1]}).{hint}")

        await asyncio.gather(*(work() for _ in range(self.concurrency)))
        return failures

    async def _send_with_retries(self, client: Any, request: Any) -> _Reply:
        from any_llm.exceptions import AnyLLMError

        errors = (AnyLLMError, TimeoutError, IndexError, TypeError)
        retrying = AsyncRetrying(
            retry=retry_if_exception(lambda e: isinstance(e, errors) and _is_transient(e)),
            stop=stop_after_attempt(_ATTEMPTS),
            after=self._pause_all_workers,
            reraise=True,
        )
        if self._asks_tokens:
            try:
                return await retrying(self._send, client, request | _TOKEN_OPTIONS)
            except errors as error:
                if _status_of(error) not in (400, 403, 422):  # How a model refuses to give them.
                    return None, _status_of(error)
        try:
            reply: _Reply = await retrying(self._send, client, request)
            self._asks_tokens = False
            return reply
        except errors as error:
            return None, _status_of(error)

    def _pause_all_workers(self, state: RetryCallState) -> None:
        """Hold back every call for as long as the server asks, or else for a doubling time."""
        cause = getattr(state.outcome and state.outcome.exception(), "original_exception", None)
        headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
        asked = parse_number(str(headers.get("retry-after", "")))
        pause = asked or FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1)
        self._not_before = max(self._not_before, time.monotonic() + min(pause, 600))

    async def _send(self, client: Any, request: Any) -> _Reply:
        """Make one call as soon as the rate limit allows, unless the run is stopping."""
        while (pause := self._not_before - time.monotonic()) > 0 and not self._stop_reasons:
            await asyncio.sleep(min(pause, 0.5))
        if self._stop_reasons:
            return None, None
        self._not_before = time.monotonic() + (60 / self.per_minute if self.per_minute else 0)
        reply = await asyncio.wait_for(client.acompletion(self._model, **request), _TIMEOUT_SECONDS)
        text, ending = reply.choices[0].message.content, reply.choices[0].finish_reason
        # A filtered reply, or one that spent all its tokens on hidden reasoning, is no answer.
        text = _storable(text) if text else "" if ending == "stop" else None
        if text is None or not self._with_tokens:
            return text, 200
        tokens = getattr(reply.choices[0].logprobs, "content", None) or []
        first = [
            [_storable(one.token), {_storable(t.token): t.logprob for t in one.top_logprobs or ()}]
            for one in tokens[:_FIRST_TOKENS]
        ]
        return {"text": text, "tokens": first}, 200


def _storable(text: str) -> str:
    """Replace half of a surrogate pair, as at the end of a reply that was cut inside an emoji."""
    return text.encode(errors="replace").decode()


def _status_of(error: BaseException) -> int | None:
    cause = getattr(error, "original_exception", None)
    return getattr(error, "status_code", None) or getattr(cause, "status_code", None)


def _is_transient(error: BaseException) -> bool:
    """Return whether another attempt could succeed."""
    status = _status_of(error) or 500
    return status >= 500 or status in (408, 409, 429)
