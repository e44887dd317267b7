"""Models behind an API, through any-llm and the vendors' own clients."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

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


def is_hosted(name: str) -> bool:
    return ":" in name and name.partition(":")[0] in PROVIDERS


@dataclass
class Hosted:
    name: str
    base_url: str | None = None
    concurrency: int = 4
    per_minute: float | None = None
    temperature: float | None = 0.0
    _not_before: float = 0.0

    def __post_init__(self) -> None:
        prefix, _, self._model = self.name.partition(":")
        self._provider, self._variable = PROVIDERS[prefix]
        if prefix == "server" and not self.base_url:
            raise CurateError(
                f"Give the address of {self.name} with --base-url, as http://HOST/v1."
            )
        self._key = os.environ.get(self._variable or "", "").strip() or (
            "none" if prefix in ("server", "ollama") else None
        )

    def _client(self) -> Any:
        if not self._key:
            raise CurateError(f"{self.name} needs a key. Set {self._variable}.")
        try:
            from any_llm import AnyLLM
        except ImportError:
            raise CurateError(
                'A hosted model needs a client. In curate\'s folder, run: pip install ".[hosted]"'
            ) from None
        # Retries are made here, so that one rate limit pauses every worker.
        options: dict[str, Any] = (
            {"max_retries": 0} if self._provider in ("openai", "anthropic", "cohere") else {}
        )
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
        save: Callable[[int, str], None],
    ) -> None:
        """Call `save` with each answer as it comes. A prompt whose call fails gets none."""
        stop: list[str] = []
        # A thread of its own, because a notebook's already runs an event loop.
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(asyncio.run, self._all(prompts, tokens, schemas, save, stop))
            try:
                failures = running.result()
            finally:
                stop.append("")  # After Ctrl-C, calls that are paid for still finish and are saved.
        if stop[0]:
            raise CurateError(
                f"{self.name}: {stop[0]} The answers so far are saved; run it again to go on."
            )
        if failures:
            notice(
                f"{count(len(failures), 'call')} failed ({failures[-1]}) and are not scored. "
                "Run it again for those."
            )

    async def _all(
        self,
        prompts: Sequence[str],
        tokens: int,
        schemas: Sequence[Mapping[str, Any] | None],
        save: Callable[[int, str], None],
        stop: list[str],
    ) -> list[str]:
        client, waiting = self._client(), iter(range(len(prompts)))
        failures: list[str] = []
        in_a_row = 0

        async def work() -> None:
            nonlocal in_a_row
            for at in waiting:
                text, status = await self._call(client, prompts[at], tokens, schemas[at], stop)
                in_a_row = 0 if text is not None else in_a_row + 1
                if text is not None:
                    save(at, text)
                else:
                    # A vendor's own message is not shown, since some quote the key.
                    failures.append(f"status {status}" if status else "no usable reply")
                    if status in (401, 403):
                        stop.append(f"the key was refused ({status}). Check {self._variable}.")
                    elif status == 404:
                        stop.append("there is no such model (404). Check its name and --base-url.")
                    elif in_a_row >= min(_GIVE_UP_AFTER, len(prompts)):
                        hint = " Some models need --no-temperature, or more --max-tokens." * (
                            status in (400, 200)
                        )
                        stop.append(
                            f"{count(in_a_row, 'call')} in a row failed ({failures[-1]}).{hint}"
                        )
                if stop:
                    return

        await asyncio.gather(*(work() for _ in range(self.concurrency)))
        return failures

    async def _call(
        self,
        client: Any,
        prompt: str,
        tokens: int,
        schema: Mapping[str, Any] | None,
        stop: list[str],
    ) -> tuple[str | None, int | None]:
        from any_llm.exceptions import AnyLLMError

        form = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": schema},
        }
        options = {
            "max_tokens": tokens,
            "temperature": self.temperature,
            "response_format": form if schema else None,
        }
        status = None
        for attempt in range(_ATTEMPTS):
            while (pause := self._not_before - time.monotonic()) > 0 and not stop:
                await asyncio.sleep(min(pause, 0.5))
            if stop:
                break
            self._not_before = time.monotonic() + (60 / self.per_minute if self.per_minute else 0)
            try:
                asked = client.acompletion(
                    self._model, [{"role": "user", "content": prompt}], **options
                )
                choice = (await asyncio.wait_for(asked, _TIMEOUT_SECONDS)).choices[0]
            except (AnyLLMError, TimeoutError, IndexError, TypeError) as error:
                cause = getattr(error, "original_exception", None)
                status = getattr(error, "status_code", None) or getattr(cause, "status_code", None)
                if status and status < 500 and status not in (408, 409, 429):
                    break
                headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
                pause = (
                    parse_number(str(headers.get("retry-after", "")))
                    or FIRST_WAIT_SECONDS * 2**attempt
                )
                self._not_before = max(self._not_before, time.monotonic() + min(pause, 600))
                continue
            # A filtered reply, or one that spent all its tokens on hidden reasoning, is no answer.
            lost = not choice.message.content and choice.finish_reason != "stop"
            return None if lost else choice.message.content or "", 200
        return None, status
