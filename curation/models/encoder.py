"""NLI classifiers and embedding models."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curation.models.loading import by_length, kind_of, load, nli_order

Vectors = NDArray[np.float32]
_BATCH_TOKENS = 1024
_READS_FIRST_TOKEN = ("bert", "roberta", "xlm-roberta", "electra")
_LONGEST = 512


class Encoder:
    """An NLI classifier or embedding model, whose weights are loaded when they are first needed."""

    def __init__(self, name: str, kinds: Sequence[str] = ("nli", "embedding")) -> None:
        self.name = name
        self.kind, self.config = kind_of(name, kinds)

    @cached_property
    def _parts(self) -> tuple[Any, Any]:
        tokenizer, model = load(self.name, self.kind)
        if self.kind == "nli" and self.config.model_type in _READS_FIRST_TOKEN:
            # The classifier reads only the first token, so the last layer's largest part can skip
            # the others.
            model.base_model.encoder.layer[-1].attention.register_forward_hook(
                lambda _module, _inputs, output: (
                    (output[0][:, :1], *output[1:]) if isinstance(output, tuple) else output[:, :1]
                )
            )
        return tokenizer, model

    def run(self, texts: Sequence[tuple[str, ...]], *, state: bool = True) -> Vectors:
        """Return a vector for each text, or pair of texts.

        An embedding model gives the mean of its tokens' states, at unit length. An NLI model gives
        the logits of entailment, neutral and contradiction, and then any `state` that it read them
        from.
        """
        import torch

        tokenizer, model = self._parts
        distinct = list(dict.fromkeys(texts))
        longest = min(tokenizer.model_max_length, _LONGEST)
        encoded = tokenizer(
            *map(list, zip(*distinct, strict=True)), truncation=True, max_length=longest
        )
        rows: dict[tuple[str, ...], Vectors] = {}
        for batch in by_length([len(ids) for ids in encoded["input_ids"]], _BATCH_TOKENS):
            chosen = {key: [values[at] for at in batch] for key, values in encoded.items()}
            inputs = tokenizer.pad(chosen, return_tensors="pt").to(model.device)
            with torch.inference_mode():
                vectors = self._forward(model, inputs, state).cpu().numpy()
            rows |= {distinct[at]: vector for at, vector in zip(batch, vectors, strict=True)}
        return np.stack([rows[text] for text in texts])

    def _forward(self, model: Any, inputs: Any, state: bool) -> Any:
        import torch

        if self.kind == "embedding":
            states = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
            return torch.nn.functional.normalize(states.sum(dim=1))
        if not state:
            return model(**inputs).logits[:, nli_order(self.config)]
        output = model(**inputs, output_hidden_states=True)
        states = output.get("hidden_states") or output["decoder_hidden_states"]
        return torch.cat([output.logits[:, nli_order(self.config)], states[-1][:, 0]], dim=1)
