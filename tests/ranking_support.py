"""Invented sources with labels flipped at known places."""

import numpy as np
import pandas as pd

import curation

WORDS = {
    "English": (["I love", "I adore", "I enjoy"], ["I hate", "I avoid", "I dread"], " "),
    "Chinese": (["我喜欢", "我热爱"], ["我讨厌", "我害怕"], ""),
}


def source(size=400, language="English", flips=0.06):
    rng, (good, bad, gap) = np.random.default_rng(0), WORDS[language]
    truth, flipped = rng.random(size) < 0.5, rng.random(size) < flips
    answers = [f"{rng.choice(good if yes else bad)}{gap}{at}" for at, yes in enumerate(truth)]
    table = pd.DataFrame({"id": range(size), "answer": answers, "label": truth ^ flipped})
    table = table.assign(question=[f"Do you like thing {at // 4}?" for at in range(size)])
    return table.replace({"label": {True: "yes", False: "no"}}), truth, flipped


def scores(folder, **options):
    found = curation.flag(source="mine", workspace=folder, **options)
    return found.set_index(found["id"].str[5:].astype(int)).sort_index()
