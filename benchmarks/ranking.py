"""The order of the review queue, beside cleanlab's from the same evidence.

The votes that define the truth are withheld from both. With `--model NAME`, that model's features
are kept in the folder given to `--keep`, so that a second run is quick.
"""

import argparse
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cleanlab.rank import get_label_quality_scores
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_union

import curation
from curation.core.text import clean
from curation.ranking.pretrained import Pretrained
from curation.workspace import open_workspace

from measure import DATA, timed, verdict


def figures(truth, score):
    order = np.argsort(-score, kind="stable")
    return average_precision_score(truth, score), *(
        truth[order[:n]].mean() for n in (50, len(truth) // 20)
    )


def report(trial, truth, scores, target=None):
    """Average precision, and precision in the top 50 and top 5%, with intervals over items."""
    draws = np.random.default_rng(0).integers(len(truth), size=(300, len(truth)))
    print(f"{trial}: {truth.sum():,} of {len(truth):,} are wrong")
    for name, score in scores.items():
        low, high = np.quantile(
            [figures(truth[d], score[d]) for d in draws], [0.025, 0.975], axis=0
        )
        cells = zip(("AP", "top 50", "top 5%"), figures(truth, score), low, high, strict=True)
        print(f"  {name}: " + ", ".join(f"{n} {v:.3f} [{a:.3f}, {b:.3f}]" for n, v, a, b in cells))
    peer = max(figures(truth, score)[0] for name, score in scores.items() if name != "curate")
    verdict("  average precision", figures(truth, scores["curate"])[0], at_least=target or peer)


def ranked(items, folder, **options):
    found = curation.flag(workspace=folder, **options).set_index("id")["score"]
    return found["trial:" + items["id"]].to_numpy()


def cleanlab(labels, probabilities):
    return -get_label_quality_scores(pd.factorize(labels, sort=True)[0], probabilities)


def mamidi(real, folder):
    items = curation.export("items", source="george_mamidi", workspace=real).query(
        "split == 'test'"
    )
    votes = curation.export("judgments", source="george_mamidi", workspace=real)
    against = votes["label"] != votes["item_id"].map(items.set_index("id")["label"])
    against = against.groupby(votes["item_id"]).sum()[items["id"]].to_numpy()
    file = DATA / "predictions/george_mamidi-14-models.csv.gz"
    curation.add_items(items[["id", "question", "utterance", "label"]], "trial", workspace=folder)
    curation.add_predictions(file, workspace=folder)
    answers = pd.read_csv(file, keep_default_na=False)
    answers["text"] = answers["question"].map(clean) + answers["utterance"].map(clean)
    yes = answers.assign(yes=answers["label"] == "yes").pivot_table("yes", "text", "model")
    yes = yes.loc[items["question"] + items["utterance"]].to_numpy()
    stacked = cross_val_predict(LogisticRegression(), yes, items["label"], method="predict_proba")
    scores = {
        "curate": ranked(items, folder),
        "cleanlab, share of answers": cleanlab(items["label"], np.c_[1 - yes.mean(1), yes.mean(1)]),
        "cleanlab, regression on the models": cleanlab(items["label"], stacked),
    }
    report("George & Mamidi, 3 or more against", against >= 3, scores, 0.62)
    report("George & Mamidi, 4 or more against", against >= 4, scores)


def usual_recipe(items, extra=(), **folds):
    """TF-IDF of words and characters, and cross-validated logistic regression."""
    words = {"ngram_range": (1, 2), "min_df": 2, "sublinear_tf": True}
    letters = words | {"analyzer": "char_wb", "ngram_range": (2, 5)}
    features = make_column_transformer(
        (make_union(TfidfVectorizer(**words), TfidfVectorizer(**letters)), "utterance"),
        (TfidfVectorizer(**words), "question"),
        ("passthrough", list(extra)),
    ).fit_transform(items)
    model = LogisticRegression(max_iter=1000)
    return cleanlab(
        items["label"],
        cross_val_predict(model, features, items["label"], method="predict_proba", **folds),
    )


def circa(real, folder, model):
    items = curation.export("items", source="circa", workspace=real)
    votes = curation.export("judgments", source="circa", workspace=real)
    first = ~votes["item_id"].duplicated()
    label = votes[first].set_index("item_id")["label"]
    others = votes[~first & (votes["label"] != votes["item_id"].map(label))]
    agreeing = others.groupby(["item_id", "label"]).size().groupby("item_id").max()
    truth = agreeing.reindex(items["id"], fill_value=0).to_numpy() >= 3
    items = items[["id", "context", "question", "utterance", "group"]].assign(
        label=items["id"].map(label)
    )
    curation.add_items(items, "trial", workspace=folder)
    for path in Path(folder).glob("data/work/trial.words.parquet"):
        path.unlink()
    (took, ours), (peer, theirs) = timed(ranked, items, folder), timed(usual_recipe, items)
    grouped = usual_recipe(items, cv=GroupKFold(), groups=items["group"])
    scores = {"curate": ours, "cleanlab": theirs, "cleanlab, folds by group": grouped}
    report("Circa, first vote as the label", truth, scores, 0.52)
    verdict(
        "  time, as a share of cleanlab's",
        took / peer,
        at_most=0.2,
        detail=f"{took:.1f} s against {peer:.1f} s",
    )
    fired = curation.export("findings", workspace=folder).query("check == 'unlikely_label'")
    held_up = truth[("trial:" + items["id"]).isin(fired["item_id"])]
    print(f"  unlikely_label: {held_up.sum():,} of {len(held_up):,} findings are wrong labels")
    if model:
        ours = ranked(items, folder, model=model)
        pairs = items.rename(columns={"utterance": "said", "question": "about"})
        vectors = Pretrained(open_workspace(folder), model).of(pairs, "polar")
        logits = dict(zip("enc", vectors.T, strict=False))
        state = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0) / 20
        dense = cross_val_predict(
            LogisticRegression(max_iter=300), state, items["label"], method="predict_proba"
        )
        scores = {
            "curate": ours,
            "cleanlab, words and NLI logits": usual_recipe(items.assign(**logits), logits),
            "cleanlab, the model's state": cleanlab(items["label"], dense),
        }
        report(f"Circa, with {model}", truth, scores, 0.58)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--keep")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as scratch:
        real = Path(scratch, "real")
        curation.import_sources(["george_mamidi", "circa"], from_=DATA / "raw", workspace=real)
        mamidi(real, Path(scratch, "mamidi"))
        circa(real, given.keep or Path(scratch, "circa"), given.model)
