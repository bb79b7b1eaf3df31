"""The report's sections on the model observer and on the cues that listeners used."""

import numpy as np
import pandas as pd

from deadpan.analysis.linking.distances import MEANINGS, PAIR
from deadpan.analysis.linking.link import NO_OBSERVER, Link
from deadpan.analysis.linking.sets import TRUTH, Comparison
from deadpan.analysis.linking.weights import JOIN, MOST_INFLATION, CueWeights, holding
from deadpan.analysis.perception.glmm.inference import REML_METHOD
from deadpan.report.findings import evidence
from deadpan.report.linking_figures import observer_figure, pairs_figure, weights_figure
from deadpan.report.page import Block, Playlist, Section, Table, Text, number
from deadpan.report.part import Part
from deadpan.study.folder import Study

_PLAYED = 6
_INTERVAL = {"lower": "95% from", "upper": "to"}
_WEIGHT = {"cue": "cue", "estimate": "weight", **_INTERVAL}
_TESTED = _WEIGHT | {"p_holm": "p (Holm)"}
_HOLDS = "This also held among pairs with the same right answer."
_STANDS_IN = (
    "This was not clear among pairs with the same right answer, so listeners may have told the performers apart "
    "by something else."
)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _observer_findings(table: pd.DataFrame) -> list[str]:
    sentences = []
    for row in table.itertuples():
        dprime, share = number(row.dprime_yesno), row.share_used
        if np.isnan(share):
            verdict = f"did not clearly tell the performers apart (yes/no d′ {dprime})"
        elif row.faultless:
            verdict = f"made no error on {row.pairs} pairs of sounds, which counts as yes/no d′ {dprime}"
            verdict += f"; listeners reached {share:.0%} of that" if share <= 1 else " or more"
        elif share > 1:
            verdict = (
                f"reached yes/no d′ {dprime}, less than listeners, who may hear what it does not measure"
            )
        else:
            verdict = f"reached yes/no d′ {dprime}; listeners reached {share:.0%} of that"
        sentences.append(f"In {row.condition}, a model observer of the same trials {verdict}.")
    return sentences


def _weight_findings(weights: CueWeights, within: pd.DataFrame) -> list[str]:
    if not weights.fit.converged:
        return ["The model of cue weights did not converge, so no cue is claimed."]
    sentences = []
    for row in weights.overall[weights.overall["found"]].itertuples():
        names = row.cue.split(JOIN)
        what = (
            f"one or more of {_listed(names)}, which these stimuli cannot tell apart"
            if names[1:]
            else row.cue
        )
        sentences.append(
            f"Listeners said “different” {'more' if row.estimate > 0 else 'less'} often the more two sounds "
            f"differed in {what} (weight {evidence(row.estimate, row.lower, row.upper, row.p_holm)}). "
            + (_HOLDS if holding(weights, within)[row.Index] else _STANDS_IN)
        )
    contrasts = weights.group_contrasts
    return (sentences or ["There is no clear evidence that answers followed any one cue."]) + [
        f"The weight of {row.cue} differed between the groups {row.group} and {row.reference} "
        f"(by {evidence(row.estimate, row.lower, row.upper, row.p_holm)})."
        for row in contrasts.itertuples()
        if row.found
    ]


def _observer(found: Link) -> Section:
    title = "What the stimuli reveal"
    if found.observer.empty:
        return Section(title, [Text(NO_OBSERVER, "note")])
    method = (
        "The model observer answers the listeners' own trials. It measures how alike two takes are in their cues, "
        "curves and habits, set against the excerpt's other takes, without knowing who played any of them. It learns "
        "from the other excerpts of the condition, never from the one it is judging. It has no noise and forgets "
        "nothing, but it is not ideal: the stimuli reveal at least this much. Its d′ rests on the distinct pairs of "
        "sounds, with 0.5 added to each count, and its interval treats those as independent."
    )
    headings = {
        "condition": "condition",
        "pairs": "pairs of sounds",
        "accuracy": "observer's accuracy",
        "auc": "AUC",
        "dprime_yesno": "observer's d′",
        **_INTERVAL,
        "listeners_dprime_yesno": "listeners' d′",
        "share_used": "listeners' share",
    }
    return Section(
        title,
        [
            *(Text(sentence, "finding") for sentence in _observer_findings(found.observer)),
            observer_figure(found.observer),
            Text(method, "note"),
            Table("observer", "The observer beside the listeners, in yes/no d′", found.observer, headings),
        ],
    )


def _sets(comparison: Comparison) -> list[Block]:
    sets, ceiling = comparison.sets, comparison.ceiling
    best, rivals = sets.iloc[0], list(sets["set"][1:][~sets["worse_than_best"][1:]])
    verdict = f"“{best['set']}” is the set of cues that best predicted new listeners on new excerpts."
    if rivals:
        verdict = (
            f"{len(rivals) + 1} sets of cues predicted new listeners on new excerpts about equally well."
        )
    if best["lower"] <= 0:
        verdict = "No set of cues clearly predicted new listeners on new excerpts."
    limit = "Too few pairs were heard by several listeners to estimate a ceiling."
    if ceiling:
        limit = (
            f"Listeners' agreement with each other puts the ceiling for any model of the sounds at about "
            f"{ceiling['estimate']:.3f} (95% interval {ceiling['lower']:.3f} to {ceiling['upper']:.3f})."
        )
    method = (
        f"{verdict} The gain is in held-out log-likelihood, in bits a trial, over knowing only the condition. "
        f"The set “{TRUTH}” knows the right answer and nothing of the sounds. {limit}"
    )
    headings = {"set": "set of cues", "gain_bits": "gain", **_INTERVAL}
    headings |= {"share_of_ceiling": "share of the ceiling", "worse_than_best": "clearly below the best"}
    return [Text(method), Table("cue-sets", "Sets of cues, best first", sets, headings, digits=3)]


def _disagreements(pairs: pd.DataFrame, study: Study) -> Playlist:
    chance = pairs["predicted"].clip(0.02, 0.98)
    surprise = (pairs["share_different"] - chance).abs() * np.sqrt(pairs["answers"] / (chance * (1 - chance)))
    worst = pairs.loc[surprise.nlargest(_PLAYED).index]
    entries = [
        (
            f"{row.excerpt}, {row.condition}: {row.performer_1} (take {row.take_1}) and {row.performer_2} "
            f"(take {row.take_2}). The cues predict {row.predicted:.0%} “different”; listeners gave "
            f"{round(row.share_different * row.answers)} in {row.answers}.",
            [study.sound_file(row.sound_1), study.sound_file(row.sound_2)],
        )
        for row in worst.itertuples()
    ]
    return Playlist("Hear the pairs on which the cue model and the listeners disagree most", entries)


def _cues(found: Link, study: Study) -> Section:
    blocks: list[Block] = [Text(found.why_no_weights, "note")]
    if weights := found.weights:
        method = (
            "A weight is the rise in the probit of “different” for one unit of a cue, with the other cues held "
            "equal. Weights show association: a cue may stand in for something unmeasured that varies with it. "
            "Lapses of attention make weights too small."
        )
        notes = [
            *(
                f"These stimuli cannot tell {_listed(n)} apart, so they share a weight."
                for n in weights.entangled
            ),
            *(f"{name} does not vary within a condition, so it has no weight." for name in weights.constant),
        ]
        blocks = [
            *(Text(sentence, "finding") for sentence in _weight_findings(weights, found.within)),
            weights_figure(weights, found.within),
            Text(" ".join([method, *notes]), "note"),
            Table("cue-weights", "Cue weights", weights.overall, _TESTED | {"term": "in the formula"}),
            pairs_figure(found.pairs, weights),
        ]
        if found.comparison:
            blocks += [_disagreements(found.pairs, study), *_sets(found.comparison)]
    return Section("Which cues listeners used", [*blocks, *(Text(note, "note") for note in found.notes)])


def _details(found: Link) -> Section:
    units = [(name, MEANINGS.get(name, "the lab's own")) for name in found.cues]
    by_trial = found.trials[["participant", "trial", *PAIR, "correct_answer", "response", *found.cues]]
    shown = {name: name.replace("_", " ") for name in (*PAIR, "answers", "share_different")}
    tables = [
        Table(
            "cue-units",
            "What one unit of each cue is",
            pd.DataFrame(units, columns=["cue", "a difference of"]),
        ),
        Table("cue-pairs", "Each pair of sounds; the file adds its cues", found.pairs, shown),
        Table(
            "cue-trials", "Each trial; the file adds its cues", by_trial, {n: n for n in by_trial.columns[:4]}
        ),
    ]
    if weights := found.weights:
        group = {"group": "group"}
        tables[:0] = [
            Table(
                "cue-weights-within",
                "Cue weights among pairs with the same right answer",
                found.within,
                _TESTED,
            ),
            Table("cue-weights-groups", "Cue weights of each group", weights.groups, group | _TESTED),
            Table(
                "cue-group-contrasts", "Each group less the first", weights.group_contrasts, group | _TESTED
            ),
            Table(
                "cue-weights-listeners",
                "Cue weights of each listener, with shrinkage",
                weights.listeners,
                {"participant": "listener"} | _WEIGHT,
            ),
        ]
    model = (
        [Text(weights.fit.formula, "code"), *(Text(m, "note") for m in weights.fit.messages)]
        if weights
        else []
    )
    return Section("Cues in detail", [*(table for table in tables if len(table.frame)), *model])


def link_part(found: Link, study: Study) -> Part:
    weights = found.weights
    method = [
        "A model observer (a ridge probit regression on the likeness of each pair of sounds relative to the "
        "excerpt's other takes, fitted to the other excerpts of the condition) judged the same trials."
    ] * bool(len(found.observer))
    if weights:
        method.append(
            f"Answers were regressed on differences in {_listed(list(weights.by_cue()))} in a probit mixed model "
            "with an intercept for each condition, random intercepts for listeners and items, "
            f"and uncorrelated random slopes for listeners; cues were averaged until no variance inflation factor "
            f"exceeded {MOST_INFLATION}, and p was corrected by Holm's method over the cues. {REML_METHOD}"
        )
    if len(found.within):
        method.append(
            "As a check, this model was refitted with the right answer as a predictor in each condition."
        )
    if found.comparison:
        method.append(
            "Sets of cues were compared by cross-validation, holding out listeners and excerpts together."
        )
    return Part(
        sections=lambda: [_observer(found), _cues(found, study), _details(found)],
        findings=_observer_findings(found.observer)
        + (_weight_findings(weights, found.within) if weights else []),
        json=found.to_dict(),
        method=method,
        models={"cues": (weights.fit, weights.table)} if weights else {},
        results=found,
    )


def unavailable_part(reason: str, *, expected: bool) -> Part:
    """Where cues could have been expected, the reason is also among the findings."""
    sentence = f"There is no model observer and there are no cue weights. {reason}"
    return Part(
        sections=lambda: [Section("Cues", [Text(sentence, "note")])],
        findings=[sentence] * (not expected),
        json={"observer": {"unavailable": reason}, "cue_weights": {"unavailable": reason}},
        late=True,
    )
