"""The NLI pass, against the `transformers` pipeline at batch size 32."""

from tempfile import TemporaryDirectory

from transformers import pipeline

import curation
from curation.core.tasks import nli
from curation.models.encoder import Encoder

from measure import DATA, timed, verdict

MODEL, PAIRS = "cross-encoder/nli-MiniLM2-L6-H768", 1500

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        curation.import_sources("imppres", from_=DATA / "raw", workspace=folder)
        items = curation.export("items", workspace=folder).sample(PAIRS, random_state=0)
    pairs = list(zip(items["utterance"], items["hypothesis"], strict=True))
    encoder, peer = Encoder(MODEL), pipeline("text-classification", MODEL, device="cpu")
    asked = [{"text": premise, "text_pair": hypothesis} for premise, hypothesis in pairs]
    encoder.run(pairs[:32], state=False), peer(asked[:32], batch_size=32)
    (took, ours), (slow, theirs) = (
        timed(encoder.run, pairs, state=False),
        timed(peer, asked, batch_size=32),
    )
    same = sum(
        nli.TASK.scheme.labels[row.argmax()] == one["label"]
        for row, one in zip(ours, theirs, strict=True)
    )
    detail = f"{took:.1f} s against {slow:.1f} s; {same} of {PAIRS} answers the same"
    verdict("times faster", slow / took, at_least=1.5, detail=detail)
