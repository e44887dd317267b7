"""Load a Hugging Face model, after checking that it is of the kind that is needed."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from curation.core.errors import CurateError
from curation.core.messages import step
from curation.core.tasks import nli
from curation.core.text import digest

_SCHEME = nli.TASK.scheme
_KINDS = {
    "nli": "an NLI classifier, such as cross-encoder/nli-MiniLM2-L6-H768",
    "embedding": "an embedding model, such as sentence-transformers/all-MiniLM-L6-v2",
    "causal": "a causal language model, such as HuggingFaceTB/SmolLM2-135M-Instruct",
}
_LOADERS = {
    "nli": "AutoModelForSequenceClassification",
    "embedding": "AutoModel",
    "causal": "AutoModelForCausalLM",
}


def _transformers() -> Any:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError:
        raise CurateError(
            "A local model needs torch and transformers. In curate's folder, run: "
            'pip install ".[models]"'
        ) from None
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _fetch(loader: str, name: str, **options: Any) -> Any:
    try:
        return getattr(_transformers(), loader).from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        raise CurateError(
            f"The model {name} could not be loaded: {str(error).splitlines()[0]} "
            "Give its name on the Hugging Face Hub, or a folder that holds it."
        ) from None


def nli_order(config: Any) -> list[int] | None:
    """Return the position of each NLI label among a classifier's outputs, or None if it differs."""
    labels = _SCHEME.labels
    outputs = {_SCHEME.read(str(name)): int(at) for at, name in config.id2label.items()}
    return [outputs[label] for label in labels] if set(outputs) == set(labels) else None


def kind_of(name: str, allowed: Sequence[str]) -> tuple[str, Any]:
    """Return a model's kind and configuration, or raise if the kind is not `allowed`."""
    config = _fetch("AutoConfig", name)
    architecture = " ".join(config.architectures or [])
    if "SequenceClassification" in architecture:
        kind = "nli" if nli_order(config) else "a classifier whose labels are not NLI's"
    elif "CausalLM" in architecture or "LMHead" in architecture:
        kind = "causal"
    else:
        kind = "an encoder-decoder model" if config.is_encoder_decoder else "embedding"
    if kind not in allowed:
        actual, needed = _KINDS.get(kind, kind).partition(",")[0], (_KINDS[one] for one in allowed)
        raise CurateError(f"{name} is {actual}. This needs {' or '.join(needed)}.")
    return kind, config


def load(name: str, kind: str) -> tuple[Any, Any]:
    """Return the tokenizer and the model, which is on a GPU where there is one."""
    step(f"Loading {name}")
    tokenizer = _fetch("AutoTokenizer", name)
    import torch

    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    # Half precision would save memory, but can turn a close answer.
    model = _fetch(_LOADERS[kind], name, dtype=torch.float32)
    return tokenizer, model.to(device).eval().requires_grad_(False)


def by_length(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Yield batches of positions of similar length, each of up to about `tokens` with padding."""
    batch: list[int] = []
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[at] > tokens:
            yield batch
            batch = []
        batch.append(at)
    if batch:
        yield batch


def identity(name: str, config: Any) -> str:
    """Return a name that changes with a model's weights, from its commit or its folder's state."""
    files = sorted(Path(name).glob("*")) if Path(name).is_dir() else []
    state = "".join(f"{path.name}{path.stat().st_size}{path.stat().st_mtime_ns}" for path in files)
    return f"{name}@{digest(state) if files else getattr(config, '_commit_hash', None) or 'main'}"
