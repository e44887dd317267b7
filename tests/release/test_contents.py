import json

import pandas as pd

import curation

from support import ITEMS


def test_columns_of_names_and_notes_stay_out_of_a_release(tmp_path):
    table = pd.DataFrame([ITEMS[1]], columns=ITEMS[0]).assign(
        Annotator="zelda", notes="zelda", topic="ice", checked_by="zelda", contact="z@example.org"
    )
    curation.add_items(table, "mine", workspace=tmp_path)
    curation.make_release(workspace=tmp_path)
    assert set(json.loads(curation.load("1.0.0", workspace=tmp_path)["meta"][0])) == {
        "file",
        "row",
        "topic",
    }
