"""The part of the report that sets the responses against the cues of the sounds."""

from collections.abc import Sequence

import pandas as pd

from deadpan.analysis.linking.distances import CUES, LOUDNESS, PAIR, TIMING
from deadpan.analysis.linking.likeness import LIKENESS
from deadpan.analysis.linking.link import link, with_cues
from deadpan.analysis.perception.responses import Responses
from deadpan.core.errors import DeadpanError
from deadpan.report.linking import link_part, unavailable_part
from deadpan.report.part import Part
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus, read_manifest
from deadpan.workflows.cues import SONE_CUE, built_sounds, measure_pairs, require_cues


def _heard(study: Study, build: str, trials: pd.DataFrame) -> Sequence[Stimulus]:
    """All the takes of the excerpts and conditions in these trials, as they make up the norm."""
    cells = set(zip(trials["excerpt"], trials["condition"], strict=True))
    for path in (study.manifest_file, study.build_dir / "heard" / f"{build}.csv"):
        if (rows := read_manifest(path)) and rows[0].build == build:
            return [row for row in rows if (row.excerpt, row.condition) in cells]
    remedy = "Simulate again" if set(trials["kind"]) == {"simulated"} else "Restore that folder from a copy"
    raise DeadpanError(
        f"The build that these listeners heard ({build}) is not in the build folder. {remedy}."
    )


def trial_cues(responses: Responses) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The trials with their cues, the names of the cues, and notes on what could not be measured."""
    if not (study := responses.study):
        raise DeadpanError("Cues are measured from a study's stimuli, and these responses came from tables.")
    if responses.paradigm != "same-different":
        raise DeadpanError(f"Cues are weighed in same/different tests, and this one is {responses.paradigm}.")
    tables, notes = [], []
    for build, trials in responses.trials.groupby("build"):
        stimuli = _heard(study, str(build), trials)
        audible = all(study.sound_file(row.sound).is_file() for row in stimuli)
        notes += [f"Some sound files are missing, so {SONE_CUE} was not measured."] * (not audible)
        sounds = built_sounds(study, stimuli, sones=audible)
        tables.append(measure_pairs(study, sounds, observer=True).assign(build=build))
    pairs = pd.concat(tables, join="inner")
    trials = with_cues(responses.trials, pairs, ["build"])
    if lost := len(responses.trials) - len(trials):
        notes.append(f"Trials left out here, as their sounds have no aligned notes: {lost}.")
    cues = [name for name in pairs if name not in (*PAIR, "build") and not name.startswith(LIKENESS)]
    return trials, cues, list(dict.fromkeys(notes))


def weighed_cues(responses: Responses, cues: list[str]) -> list[str]:
    """Those that the study file names, or else the separable cues of timing and loudness, and the lab's own."""
    named = list(dict.fromkeys(responses.spec.cues.weigh))
    require_cues(named, cues, "analysis.cues.weigh")
    return named or [*TIMING, *LOUDNESS, *(name for name in cues if name not in CUES)]


def linking_part(responses: Responses, main: Part) -> Part:
    """The rest of the report stands without this, so whatever prevents it is told and not raised."""
    try:
        trials, cues, notes = trial_cues(responses)
        weighed = weighed_cues(responses, cues)
    except DeadpanError as error:
        expected = not responses.study or responses.paradigm != "same-different"
        return unavailable_part(str(error), expected=expected)
    dprimes = main.results.sensitivity.conditions.query("measure == 'dprime_yesno'")
    assert responses.study
    return link_part(link(trials, cues, weighed, dprimes, responses.seed, notes), responses.study)
