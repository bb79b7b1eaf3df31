"""What the words and signs of a score mean to the models."""

import re

import pandas as pd

DYNAMICS = {"ppp": -3.5, "pp": -2.5, "p": -1.5, "mp": -0.5, "mf": 0.5, "f": 1.5, "ff": 2.5, "fff": 3.5}
_SPELLED_OUT = {"pianissimo": "pp", "piano": "p", "forte": "f", "fortissimo": "ff"}
_TEMPO = re.compile(
    r"\b(a tempo|tempo (?:i|primo)|fermata|stretto|mosso|grave|largo|larghetto|lento|adagio|andante|andantino"
    r"|moderato|allegretto|allegro|vivace|vivo|presto)\b"
)


def classify(markings: pd.DataFrame) -> pd.DataFrame:
    """`event`, `marking` in its plain form, and its `kind`: "loudness", "tempo" or "other"."""
    text = markings["marking"].astype(str).str.casefold().str.strip("(). ").replace(_SPELLED_OUT)
    tempo = text.str.extract(_TEMPO, expand=False).replace("tempo primo", "tempo i")
    kind = pd.Series("other", text.index).mask(tempo.notna(), "tempo").mask(text.isin(DYNAMICS), "loudness")
    table = pd.DataFrame(
        {"event": markings["event"].astype(int), "marking": tempo.fillna(text), "kind": kind}
    )
    return table.drop_duplicates().sort_values("event", kind="stable", ignore_index=True)
