"""One part's signs as steps, ramps and impulses. The shapes are partitura's; how far each reaches is set here."""

import re
from typing import Any

import numpy as np
import pandas as pd

from deadpan.analysis.production.performers.words import DYNAMICS
from deadpan.music.arrays import Array, Floats

_LEVELS = {
    "ppp": "ppp+",
    "pp": "pp|pianissimo|s?fpp",
    "p": "p|piano|[sm]?fz?p",
    "mp": "mp|mezzo piano",
    "mf": "mf|mezzo forte",
    "f": "f|forte",
    "ff": "ff|fortissimo",
    "fff": "fff+",
}
_BEFORE_LEVEL = r"sempre|subito|sub|pi[uù]|meno|un|poco|molto|ben|dolce|espr\w*"
_WORDS = {
    "sf": r"\b(s+f+z?p*|fz|fp+|rfz?|rinf\w*|sforz\w*)\b",
    "crescendo": r"\bcres",
    "diminuendo": r"\bdim|decres|smorz|calando|mancando|morendo|perdend",
    "ritardando": r"\brit(\b|ard|en)|\brall|smorz|calando|morendo|meno mosso",
    "accelerando": r"accel|stretto|stringendo|(?<!\b[gdae] )(?<!open )\bstring\b|pi[uù] mosso|agitato",
    "a tempo": r"\ba tempo|in tempo|tempo (i|1|primo)\b",
    "dolce": r"dolc|legg|delicat|legatiss",
    "sotto voce": r"(sotto|mezza) voce",
    "animato": r"\banima|\bvivo|appassionat",
    "marcato": r"\bmarc(\b|at)|con forza|con fuoco|risoluto|energico",
    "pizzicato": r"\bpizz",
    "arco": r"\barco",
    "fermata": r"fermata",
    "slur": r"^slur$",
} | {name: rf"^(({_BEFORE_LEVEL})[ .]+)*({words})\b" for name, words in _LEVELS.items()}
# What is forbidden, and directions in which a letter or "piano" is no dynamic.
_NO_SIGN = re.compile(r"\b(non|senza) +\w+|.*\b(muta|tacet)\b.*")
RAMPS = ("crescendo", "diminuendo", "ritardando", "accelerando")
_MOODS = ("dolce", "sotto voce", "marcato", "animato")
# What ends each lasting sign and, in quarters, the furthest it reaches if it is a word.
_ENDS: dict[str, tuple[tuple[str, ...], float]] = {
    **dict.fromkeys(DYNAMICS, (tuple(DYNAMICS), np.inf)),
    **dict.fromkeys(RAMPS[:2], ((*DYNAMICS, *RAMPS[:2]), 24)),
    **dict.fromkeys(RAMPS[2:], (("a tempo", *DYNAMICS, *RAMPS[2:]), 12)),
    **dict.fromkeys(_MOODS, ((*DYNAMICS, *_MOODS), 48)),
    "pizzicato": (("arco", "pizzicato"), np.inf),
}
_TICKS = 960
_ORIGIN_QUARTERS = 64  # partitura's times are not negative, and a pick-up's are


def named(signs: pd.DataFrame) -> pd.DataFrame:
    """The signs that the model knows, each with its `name`. An fp is both an sf and a p."""
    said = {text: _NO_SIGN.sub("", text.casefold()).strip("()[]. ") for text in set(signs["text"])}
    names = {text: [name for name, words in _WORDS.items() if re.search(words, said[text])] for text in said}
    table = signs.assign(name=signs["text"].map(names)).explode("name").dropna(subset="name")
    return table.drop_duplicates(["part", "name", "start"]).sort_values("start", kind="stable")


def _ticks(quarters: Any) -> Array:
    return np.rint((np.asarray(quarters, float) + _ORIGIN_QUARTERS) * _TICKS).astype(int)


def _shape(kind: str, starts: Any, ends: Any, quarters: Floats) -> Floats:
    from partitura import score
    from partitura.musicanalysis import note_features

    part = score.Part("part")
    for start, end in zip(_ticks(starts).tolist(), _ticks(ends).tolist(), strict=True):
        if end > start:
            part.add(score.Slur() if kind == "Slur" else getattr(score, kind)("sign"), start, end)
    feature = note_features.slur_feature if kind == "Slur" else note_features.loudness_direction_feature
    return np.minimum(feature({"onset_div": _ticks(quarters)}, part)[0], 1)


def lasting(signs: pd.DataFrame, quarters: Floats) -> pd.DataFrame:
    """The steps and ramps in force at each of `quarters`."""
    columns = {}
    for name, own in signs[signs["name"].isin(_ENDS)].groupby("name"):
        enders, reach = _ENDS[str(name)]
        stops = np.append(signs.loc[signs["name"].isin(enders), "start"], quarters[-1] + 1)
        stops = np.sort(stops)
        following = stops[np.minimum(np.searchsorted(stops, own["start"], side="right"), len(stops) - 1)]
        ends = own["end"].fillna(np.minimum(own["start"] + reach, following))
        if name in RAMPS:
            # The note that a ramp leads to is no longer under it.
            shape = _shape("IncreasingLoudnessDirection", own["start"], ends - 1 / _TICKS, quarters)
        else:
            shape = _shape("ConstantLoudnessDirection", own["start"], ends, quarters)
        columns[name] = shape[:, 0]
    return pd.DataFrame(columns, index=range(len(quarters)))


def struck(signs: pd.DataFrame, onsets: Floats) -> pd.DataFrame:
    """The impulses and slurs of the notes that begin at `onsets`."""
    columns = {}
    for name, own in signs[signs["name"].isin(["sf", "fermata"])].groupby("name"):
        columns[name] = _shape("ImpulsiveLoudnessDirection", own["start"], own["start"] + 1, onsets)[:, 0]
    slurs = signs[signs["name"] == "slur"].dropna(subset="end")
    columns["slur end"], columns["slur start"] = _shape("Slur", slurs["start"], slurs["end"], onsets).T
    return pd.DataFrame(columns)
