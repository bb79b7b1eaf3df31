"""Which excerpts and performers to test, given how listeners are expected to weigh the cues."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tomlkit
from scipy.special import ndtr, ndtri

from deadpan.analysis.linking.design import choose
from deadpan.analysis.linking.distances import CUES, PAIR
from deadpan.analysis.linking.features import Sound
from deadpan.analysis.linking.weights import estimate_weights, holding, within_answers
from deadpan.core.auc import auc
from deadpan.core.errors import DeadpanError
from deadpan.core.files import StrPath, write_file
from deadpan.core.tables import table_text
from deadpan.experiment.observers import Hearing
from deadpan.experiment.paradigms import paradigm_for
from deadpan.stimuli.audit.confounds import CONFOUNDS
from deadpan.stimuli.check import source_problems
from deadpan.stimuli.sources import find_sources
from deadpan.stimuli.unrendered import estimated_level_db, unrendered
from deadpan.study.folder import Kind, Study
from deadpan.workflows.cues import SONE_CUE, by_cell, measure_pairs, own_cues, require_cues
from deadpan.workflows.hearing import LAPSE, NOISE, hearing_of, offered_pairs
from deadpan.workflows.linking import trial_cues, weighed_cues
from deadpan.workflows.readiness import not_ready
from deadpan.workflows.responses import load_responses

STOCK_WEIGHTS = {"tempo-curve": 0.5, "velocity-curve": 0.5}
# Each of the audit's confounds, and the cue whose weight would make it intended.
_CONFOUNDS = {"duration": "tempo", "level": "level", "pedalling": "pedalling"}
_TRIAL_S, _SILENT_S = 30, 4  # a usual trial, and the gap and the answer within it
_PENALTY = 0.25  # the share of its d′ that a pair loses if every confound gives the answer away


@dataclass(frozen=True, eq=False)
class Suggestion:
    """`text` is the study file with the selection, and `dprime` its predicted yes/no d′ by condition."""

    path: Path
    text: str
    excerpts: list[str]
    performers: list[str]
    dprime: dict[str, float]
    weights: dict[str, float]
    ranking: pd.DataFrame
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def candidate_sounds(study: Study, notes: list[str]) -> list[Sound]:
    """Every performer's takes, whoever the study file names."""

    def of(performers: list[str] | None) -> Study:
        return replace(study, spec=study.spec.model_copy(update={"performers": performers}))

    if problems := source_problems(study):
        raise not_ready(study.root, problems)
    sources = [source for name in study.spec.excerpts for source in find_sources(of(None), name)]
    unmatched = {source.performer for source in sources if source.match and not source.match.is_file()}
    notes += [f"Performers left out, as a match file is missing: {', '.join(sorted(unmatched))}."] * bool(
        unmatched
    )
    everyone = of(sorted({source.performer for source in sources} - unmatched))
    return [
        Sound(
            *(r.source.excerpt, r.columns["condition"], r.source.performer, r.source.take, r.source.playing),
            duration_s=float(played.offset_s.max()),
            level_db=estimated_level_db(played),
            performance=played,
        )
        for r, played in unrendered(everyone, lambda _, message: notes.append(f"Left out: {message}"))
    ]


def rank(sounds: Sequence[Sound], heard: pd.DataFrame, hearing: Hearing) -> pd.DataFrame:
    """A row for each excerpt and two performers who have two takes each, best first.

    `heard` is the offered pairs with their cues. d′ is the mean over conditions, and a confound's AUC the highest.
    """
    length = {(s.excerpt, s.condition, s.performer, s.take): s.duration_s for s in sounds}
    first, second = (
        np.array([length[key] for key in heard[[*PAIR[:2], *side]].itertuples(index=False, name=None)])
        for side in (PAIR[2:4], PAIR[4:])
    )
    gaps = {name: heard[name].to_numpy() * CUES[name].unit for name in ("level", "pedalling")}
    gaps["duration"] = np.abs(np.log(first / second))
    weights = np.array(list(hearing.weights.values()))
    apart = hearing.evidence(heard[list(hearing.weights)].to_numpy(), weights)
    casts, rows = heard.groupby([*PAIR[:3], "performer_2"]).indices, []
    for (excerpt, condition, one, other), different in casts.items():
        own = [casts.get((excerpt, condition, name, name)) for name in (one, other)]
        if one >= other or any(pairs is None for pairs in own):
            continue
        same = np.concatenate(own)
        middle = (apart[same].mean() + apart[different].mean()) / 2
        rates = [
            hearing.lapse / 2 + (1 - hearing.lapse) * ndtr(apart[p] - middle).mean()
            for p in (different, same)
        ]
        hit, false_alarm = ndtri(np.clip(rates, 1e-6, 1 - 1e-6))
        areas = [auc(gaps[n][same], gaps[n][different], CONFOUNDS[n].margin) for n in _CONFOUNDS]
        rows.append((excerpt, one, other, hit - false_alarm, first[same].mean(), *areas))
    if not rows:
        raise DeadpanError(
            "No excerpt has two performers with two takes each, so there is nothing to choose from."
        )
    keys, columns = ["excerpt", "performer_1", "performer_2"], [f"{name}_auc" for name in _CONFOUNDS]
    by_pair = pd.DataFrame(rows, columns=[*keys, "dprime_yesno", "sound_s", *columns]).groupby(keys)
    table = by_pair[["dprime_yesno", "sound_s"]].mean().join(by_pair[columns].max()).reset_index()
    unintended = [not hearing.weights.get(cue) for cue in _CONFOUNDS.values()]
    confounded = ((2 * table[columns] - 1).clip(lower=0) * unintended).mean(axis=1)
    # Evidence grows with the root of the number of trials, so short excerpts give more in an hour.
    worth = table["dprime_yesno"] * np.sqrt(_TRIAL_S / (2 * table["sound_s"] + _SILENT_S))
    table["score"] = worth - _PENALTY * confounded * worth.abs()
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _piloted(pilot: StrPath, notes: list[str]) -> dict[str, float]:
    kinds: list[Kind] = ["pilot", "real", "simulated"]
    kind = next(filter(Study.open(pilot).journal_files, kinds), "pilot")
    responses = load_responses(pilot, pilot=kind == "pilot", simulated=kind == "simulated")
    notes.append(f"The weights were fitted to {len(responses.listeners)} {kind} sessions, and are rough.")
    trials, cues, _ = trial_cues(responses)
    found = estimate_weights(
        trials, [c for c in weighed_cues(responses, cues) if c != SONE_CUE], by_group=False
    )
    unsure = found.overall["found"]
    if unsure.any():
        unsure = unsure & ~holding(found, within_answers(found, trials))
    notes += [
        f"The weight of {cue} was not clear among pairs with the same right answer, so it may stand in for something else."
        for cue in found.overall["cue"][unsure]
    ]
    return {name: round(weight, 3) for name, weight in found.by_cue().items() if weight >= 0.001}


def _study_text(study: Study, excerpts: list[str], performers: list[str]) -> str:
    document: Any = tomlkit.parse(study.file.read_text(encoding="utf-8-sig"))
    document["performers"] = performers
    for name in study.spec.excerpts.keys() - {*excerpts}:
        del document["excerpts"][name]
    return tomlkit.dumps(document)


def suggest(
    folder: StrPath,
    *,
    weights: Mapping[str, float] | None = None,
    pilot: StrPath | None = None,
    excerpts: int = 5,
    performers: int = 2,
    noise: float = NOISE,
    lapse: float = LAPSE,
) -> Suggestion:
    """Rank the study's excerpts and every pair of performers. Writes suggested.toml and results/suggestions.csv.

    `weights` are laid over those fitted to `pilot`: a study's pilot sessions, or else its real or simulated ones.
    """
    study, notes = Study.open(folder), list[str]()
    if excerpts < 1 or performers < 2:
        raise DeadpanError("Ask for one excerpt or more, and two performers or more.")
    if weights or pilot:
        used = (_piloted(pilot, notes) if pilot else {}) | dict(weights or {})
    else:
        used = dict(STOCK_WEIGHTS)
        notes.append(
            "No weights were given, so stock ones are assumed. Give your own with --weight or --pilot."
        )
    require_cues(used, [*CUES, *own_cues(study, used)], "--weight")
    if SONE_CUE in used:
        raise DeadpanError(f"{SONE_CUE} needs sound, and candidates are not rendered. Weigh velocity-curve.")
    if not any(weight > 0 for weight in used.values()):
        raise DeadpanError("No cue has a weight above 0, so no choice is better than another. Give --weight.")
    sounds = candidate_sounds(study, notes)
    pairs, offered = measure_pairs(study, sounds, [*used, "level", "pedalling"]), offered_pairs(study, sounds)
    ranking = rank(sounds, offered.merge(pairs, on=PAIR), hearing_of(pairs, offered, used, noise, lapse)[0])
    best, cast = choose(ranking, excerpts, performers)
    notes += [f"These performers share only {len(best)} excerpts."] * (len(best) < excerpts)
    own = [sound for sound in sounds if sound.performer in cast]
    usable = {cell[0].excerpt for cell in by_cell(own) if paradigm_for(study.spec.task).can_use(cell)}
    training = {name for name, excerpt in study.spec.excerpts.items() if excerpt.training}
    notes += [
        f"The training excerpt {name} is left out, as they did not play it." for name in training - usable
    ]
    offered = offered_pairs(study, [sound for sound in own if sound.excerpt in best])
    dprime = hearing_of(pairs, offered, used, noise, lapse)[1]
    text = _study_text(study, [*best, *(training & usable)], cast)
    write_file(study.results_dir / "suggestions.csv", table_text(ranking))
    path = write_file(study.root / "suggested.toml", text)
    in_order = {name: dprime[name] for name in study.spec.conditions}
    return Suggestion(path, text, best, cast, in_order, used, ranking, list(dict.fromkeys(notes)))
