"""The peer of `import` and `release`: read the raw files with pandas and write them as Parquet."""

import json
import sys
import zipfile
from pathlib import Path

import pandas as pd

raw, out = map(Path, sys.argv[1:])
tables = {path.stem: pd.read_csv(path, dtype=str) for path in raw.glob("*/*.csv")}
tables["circa"] = pd.read_csv(raw / "circa/circa-data.tsv", sep="\t", quoting=3, dtype=str)
for path in raw.glob("grice/*.json"):
    dialogues = json.loads(path.read_bytes())["data"]["dialogs"]
    tables[path.stem] = pd.DataFrame(
        turn | {"dialog_id": each["dialog_id"]} for each in dialogues for turn in each["dialog"]
    )
with zipfile.ZipFile(raw / "imppres/IMPPRES.zip") as archive:
    for name in archive.namelist():
        if name.endswith(".jsonl"):
            tables[Path(name).stem] = pd.DataFrame(map(json.loads, archive.read(name).splitlines()))
for name, table in tables.items():
    table.to_parquet(out / f"{name}.parquet")
