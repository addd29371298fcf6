"""The labelled real sets. A test that reads one asks for the `data_folder` fixture."""

import os
from pathlib import Path

import pandas as pd

FOLDER_VARIABLE = "CLUSTERTRUST_DATA"


def load_labelled(name, seed=0):
    """A set's markers and labels, shuffled, since some files are sorted by class."""
    path = Path(os.environ[FOLDER_VARIABLE], "labelled", f"{name}.parquet")
    cells = pd.read_parquet(path).sample(frac=1, random_state=seed, ignore_index=True)
    labels = cells.pop("label")
    return cells.drop(columns="sample", errors="ignore"), labels
