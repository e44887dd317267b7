"""A pretrained model's view of pairs of texts, kept in data/work/ so that a stopped run resumes."""

import io
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd

from curation.core.errors import CurateError
from curation.core.files import write_file
from curation.core.messages import step
from curation.core.tasks.task import Task
from curation.core.text import SEPARATOR, digest
from curation.models.encoder import Encoder, Vectors
from curation.models.loading import identity
from curation.workspace import Workspace

_SAVE_EVERY = 1024


class Pretrained:
    def __init__(self, workspace: Workspace, name: str) -> None:
        self.encoder = Encoder(name)
        self.identity = identity(name, self.encoder.config)
        self._folder = workspace.work / "models" / digest(self.identity)
        self._known: dict[str, Vectors] = {}
        for path in self._folder.glob("*.npz"):
            with (
                suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile),
                np.load(path) as saved,
            ):
                self._known.update(zip(saved["keys"].tolist(), saved["vectors"], strict=True))

    def _vectors(self, texts: list[tuple[str, ...]]) -> Vectors:
        keys = [digest(SEPARATOR.join(text)) for text in texts]
        wanted = {
            key: text for key, text in zip(keys, texts, strict=True) if key not in self._known
        }
        missing = sorted(wanted, key=lambda key: sum(map(len, wanted[key])))
        for start in range(0, len(missing), _SAVE_EVERY):
            step(f"Running {self.encoder.name}: {start:,} of {len(missing):,} texts")
            chunk = missing[start : start + _SAVE_EVERY]
            vectors = self.encoder.run([wanted[key] for key in chunk]).astype(np.float16)
            self._known.update(zip(chunk, vectors, strict=True))
            np.savez(file := io.BytesIO(), keys=np.array(chunk), vectors=vectors)
            with suppress(CurateError):
                write_file(self._folder / f"{digest(''.join(chunk))}.npz", file.getvalue())
        return np.stack([self._known[key] for key in keys]).astype(np.float32)

    def of(self, pairs: pd.DataFrame, task: Task) -> Vectors:
        said, about = pairs["said"].tolist(), pairs["about"].tolist()
        if self.encoder.kind == "nli":
            hypotheses = map(task.as_hypothesis, about)
            return self._vectors(list(zip(said, hypotheses, strict=True)))
        one, two = (self._vectors([(text,) for text in side]) for side in (said, about))
        return np.hstack([one, two, one * two, np.abs(one - two)])
