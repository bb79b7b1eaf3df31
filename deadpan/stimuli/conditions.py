"""A study's conditions as chains of manipulations, and what those may know of each excerpt."""

from collections.abc import Sequence

from deadpan.core.errors import blaming
from deadpan.stimuli.excerpts import Take, mean_velocity, median_bpm
from deadpan.stimuli.instruments import default_instrument, open_instrument
from deadpan.stimuli.instruments.base import Instrument
from deadpan.stimuli.manipulations import known_manipulations
from deadpan.stimuli.manipulations.base import Context, Manipulation
from deadpan.stimuli.manipulations.chain import Link, read_chain
from deadpan.stimuli.sources import Source
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus


def study_manipulations(study: Study) -> dict[str, Manipulation]:
    name = study.spec.stimuli.functions
    with blaming("stimuli.functions"):
        return known_manipulations(study.root / name if name else None)


def study_chains(study: Study) -> dict[str, list[Link]]:
    known = study_manipulations(study)
    return {name: read_chain(chain, known, study.root) for name, chain in study.spec.conditions.items()}


def study_instrument(study: Study) -> Instrument:
    return open_instrument(study.spec.instrument or default_instrument(), study.spec.stimuli.rate, study.root)


def usable_takes(study: Study, takes: Sequence[Take]) -> dict[Source, Take]:
    # An ornament or a unison is no slip of the performer's.
    refused = {"extra", "missing"} if study.spec.stimuli.note_errors == "exclude" else set()
    return {take.source: take for take in takes if not refused & {error.kind for error in take.errors}}


def excerpt_contexts(
    study: Study, reference: Sequence[Take], instrument: Instrument, frozen: Sequence[Stimulus]
) -> dict[str, Context]:
    """A context for each excerpt that has a reference take."""
    spec, flat = study.spec, study.spec.stimuli.flat_velocity
    if flat == "study" and reference:
        tested = [take for take in reference if not spec.excerpts[take.source.excerpt].training]
        settled = [row.flat_velocity for row in frozen if row.performance]
        flat = settled[0] if settled else mean_velocity(tested or reference)
    contexts = {}
    for name, excerpt in spec.excerpts.items():
        if own := [take for take in reference if take.source.excerpt == name]:
            contexts[name] = Context(
                bpm=excerpt.bpm or median_bpm([take.performance for take in own]),
                velocity=mean_velocity(own) if isinstance(flat, str) else flat,
                takes={(take.source.performer, take.source.take): take.performance for take in own},
                grace_s=spec.stimuli.grace_s,
                lead_in_s=spec.stimuli.lead_in_s,
                seed=spec.seed,
                instrument=instrument,
            )
    return contexts
