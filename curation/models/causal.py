"""Local causal language models."""

import copy
import inspect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

from curation.core.errors import CurateError
from curation.models.loading import by_length, load

_BATCH_TOKENS = 768
_CACHED_TOKENS = 12_000
"""A batch repeats the shared prefix's cache for each of its rows."""
Tokens = tuple[int, ...]


class Causal:
    """A causal language model, whose weights are loaded when they are first needed."""

    def __init__(self, name: str, config: Any) -> None:
        self.name, self.config = name, config

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        return load(self.name, "causal")

    @property
    def is_chat(self) -> bool:
        return bool(self._parts[0].chat_template)

    def as_chat(self, prompt: str) -> str:
        """Return the prompt as a user's turn, if the model has a chat template."""
        if not self.is_chat:
            return prompt
        turn, tokenizer = [{"role": "user", "content": prompt}], self._parts[0]
        text = str(tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True))
        # The tokenizer adds its own opening token where it has one.
        adds = tokenizer("")["input_ids"][:1] == [tokenizer.bos_token_id]
        return text.removeprefix(tokenizer.bos_token) if adds else text

    def _encode(self, texts: Sequence[str], more: int = 0) -> list[list[int]]:
        encoded: list[list[int]] = self._parts[0](list(texts))["input_ids"]
        longest = getattr(self.config, "max_position_embeddings", None) or float("inf")
        if (length := max(map(len, encoded)) + more) > longest:
            raise CurateError(
                f"A prompt and its answer take {length:,} tokens, and {self.name} reads "
                f"{longest:,}. Use fewer examples, or another model."
            )
        return encoded

    def likelihoods(
        self, requests: Sequence[tuple[str, Sequence[str]]]
    ) -> Iterator[tuple[int, list[float]]]:
        """Yield each request's position and its continuations' log-probabilities, in any order.

        What all the prompts start with is run once. So is a prompt whose continuations are one
        token each.
        """
        prompts = self._encode([prompt for prompt, _ in requests])
        full_texts = iter(self._encode([prompt + end for prompt, ends in requests for end in ends]))
        wanted: dict[Tokens, list[tuple[int, int, list[int]]]] = defaultdict(list)
        for at, (prompt, (_, ends)) in enumerate(zip(prompts, requests, strict=True)):
            for which in range(len(ends)):
                # Split as lm-evaluation-harness does, by the prompt's own number of tokens.
                end = next(full_texts)[len(prompt) :]
                wanted[tuple(prompt + end[:-1])].append((at, which, end))
        same = takewhile(lambda column: len(set(column)) == 1, zip(*prompts, strict=False))
        shared = min(len(list(same)), min(map(len, prompts)) - 1)
        cache = self._run_prefix(prompts[0][:shared]) if shared > 0 else None
        pending: dict[int, dict[int, float]] = defaultdict(dict)
        inputs = list(wanted)
        lengths = [
            max(len(tokens) - shared, len(tokens) * _BATCH_TOKENS // _CACHED_TOKENS)
            for tokens in inputs
        ]
        for batch in by_length(lengths, _BATCH_TOKENS):
            rows = [inputs[at] for at in batch]
            first = min(len(row) - len(end) for row in rows for _, _, end in wanted[row])
            scores = self._logits([row[shared:] for row in rows], cache, first - shared)
            for row, table in zip(rows, scores, strict=True):
                for at, which, end in wanted[row]:
                    places = table[len(row) - len(end) - first : len(row) - first].log_softmax(-1)
                    pending[at][which] = float(places[range(len(end)), end].sum())
                    if len(pending[at]) == len(requests[at][1]):
                        yield at, [score for _, score in sorted(pending.pop(at).items())]

    def _run_prefix(self, prefix: list[int]) -> Any:
        """Return the model's attention cache after a prefix."""
        import torch

        model = self._parts[1]
        output = model.base_model(torch.tensor([prefix], device=model.device), use_cache=True)
        return output["cache"] if "cache" in output else output["past_key_values"]

    def _logits(self, rows: list[Tokens], cache: Any, first: int) -> Any:
        """Return the logits from position `first` on. Padding on the right does not affect them."""
        import torch

        model, width = self._parts[1], max(map(len, rows))
        ids = torch.tensor([[*row, *[0] * (width - len(row))] for row in rows], device=model.device)
        if cache is not None:
            cache = copy.deepcopy(cache)
            cache.reorder_cache(torch.zeros(len(rows), dtype=torch.long, device=model.device))
        accepted = inspect.signature(model.forward).parameters
        options = {"logits_to_keep": width - first} if "logits_to_keep" in accepted else {}
        # The argument's name depends on the version of transformers.
        options["cache" if "cache" in accepted else "past_key_values"] = cache
        return model(ids, **options).logits[:, first - width :]

    def complete(
        self, prompts: Sequence[str], tokens: int, *, chat: bool = True
    ) -> Iterator[tuple[int, str]]:
        """Yield each prompt's position and greedy reply. Outside a chat, an empty line ends it."""
        tokenizer, model = self._parts
        chat = chat and self.is_chat
        encoded = self._encode([*map(self.as_chat, prompts)] if chat else prompts, tokens)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        greedy = {"do_sample": False, "pad_token_id": tokenizer.pad_token_id}
        padding = {"padding_side": "left", "return_attention_mask": True, "return_tensors": "pt"}
        for batch in by_length([len(ids) + tokens for ids in encoded], _CACHED_TOKENS // 2):
            inputs = tokenizer.pad({"input_ids": [encoded[at] for at in batch]}, **padding)
            output = model.generate(**inputs.to(model.device), max_new_tokens=tokens, **greedy)
            for at, ids in zip(batch, output[:, inputs["input_ids"].shape[1] :], strict=True):
                text = tokenizer.decode(ids, skip_special_tokens=True)
                yield at, text if chat else text.lstrip().partition("\n\n")[0]
