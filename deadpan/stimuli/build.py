"""The build: every take in every condition, as MIDI and WAV at one gain, and the manifest."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from deadpan.core.errors import DeadpanError
from deadpan.core.files import hash_bytes, hash_value, write_file
from deadpan.core.parallel import parallel_map
from deadpan.core.tables import write_table
from deadpan.music.midi import midi_bytes
from deadpan.music.performance import Performance
from deadpan.stimuli.excerpts import Take, blaming, load_takes, mean_velocity, median_bpm, with_lead_in
from deadpan.stimuli.freezing import frozen_rows, heard_builds, publish, require_unchanged
from deadpan.stimuli.instruments.base import Instrument
from deadpan.stimuli.manipulations import BUILT_IN
from deadpan.stimuli.manipulations.base import Context, apply_chain, read_chain
from deadpan.stimuli.recipes import Recipe, plan_recipes
from deadpan.stimuli.render import common_gain_db, rendering
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus, read_manifest


@dataclass(frozen=True)
class _Draft:
    """A stimulus before it is rendered."""

    performance: Performance
    columns: dict[str, Any]


def _contexts(
    study: Study, takes: Sequence[Take], instrument: Instrument, frozen: Sequence[Stimulus]
) -> dict[str, Context]:
    spec, flat = study.spec, study.spec.stimuli.flat_velocity
    if flat == "study":
        tested = [take for take in takes if not spec.excerpts[take.source.excerpt].training]
        flat = frozen[0].flat_velocity if frozen else mean_velocity(tested or takes)
    contexts = {}
    for name, excerpt in spec.excerpts.items():
        own = [take for take in takes if take.source.excerpt == name]
        if not own:
            raise DeadpanError(f"{study.file}, excerpts.{name}: every take has note errors and is excluded.")
        contexts[name] = Context(
            bpm=excerpt.bpm or median_bpm([take.performance for take in own]),
            velocity=mean_velocity(own) if flat == "excerpt" else flat,
            takes={(take.source.performer, take.source.take): take.performance for take in own},
            grace_s=spec.stimuli.grace_s,
            seed=spec.seed,
            instrument=instrument,
        )
    return contexts


def _list_errors(study: Study, takes: Sequence[Take]) -> None:
    rows = [
        {"excerpt": t.source.excerpt, "performer": t.source.performer, "take": t.source.take, **asdict(error)}
        for t in takes
        for error in t.errors
    ]
    columns = ["excerpt", "performer", "take", "kind", "pitch", "bar", "quarters"]
    write_table(pd.DataFrame(rows, columns=columns), study.build_dir / "note-errors.csv")


def _drafts(
    study: Study, recipes: Sequence[Recipe], instrument: Instrument, frozen: Sequence[Stimulus]
) -> list[_Draft]:
    spec = study.spec
    takes = load_takes(study, list(dict.fromkeys(recipe.source for recipe in recipes)))
    _list_errors(study, takes)
    usable = {t.source: t for t in takes if not (t.errors and spec.stimuli.note_errors == "exclude")}
    reference = {recipe.source for recipe in recipes if recipe.columns["reference"]}
    contexts = _contexts(study, [t for t in usable.values() if t.source in reference], instrument, frozen)
    chains = {name: read_chain(chain, BUILT_IN) for name, chain in spec.conditions.items()}
    drafts = []
    for recipe in recipes:
        if take := usable.get(recipe.source):
            context, condition = contexts[recipe.source.excerpt], recipe.columns["condition"]
            with blaming(f"{recipe.source.path}, condition {condition}"):
                performance = apply_chain(chains[condition], take.performance, context)
            known = {"bpm": context.bpm, "flat_velocity": context.velocity, "note_errors": len(take.errors)}
            drafts.append(_Draft(with_lead_in(performance, spec.stimuli.lead_in_s), recipe.columns | known))
    return drafts


def _store(study: Study, content: bytes, suffix: str) -> tuple[str, str]:
    name = hash_bytes(content)
    path = write_file(study.stimuli_dir / f"{name}{suffix}", content)
    return name, path.relative_to(study.build_dir).as_posix()


def _make(
    study: Study, drafts: Sequence[_Draft], instrument: Instrument, gain_db: float | None
) -> list[Stimulus]:
    with rendering([draft.performance for draft in drafts], instrument) as sounds:
        gain = common_gain_db([sound.peak_db for sound in sounds]) if gain_db is None else gain_db

        def finish(index: int) -> Stimulus:
            draft, sound = drafts[index], sounds[index]
            if sound.peak_db + gain >= 0:
                raise DeadpanError(
                    f"{draft.columns['take_file']} would clip at the frozen gain of this study. "
                    "Remove it, or start a separate build with: deadpan build --new"
                )
            name, wav = _store(study, sound.wav(gain), ".wav")
            return Stimulus(
                **draft.columns,
                sound=name,
                wav=wav,
                midi=_store(study, midi_bytes(draft.performance), ".mid")[1],
                duration_s=sound.duration_s,
                peak_db=round(sound.peak_db + gain, 3),
                gain_db=gain,
                build="",
                replaces="",
            )

        return parallel_map(finish, range(len(drafts)), "Writing", threads=True)


def build_study(study: Study, instrument: Instrument, *, new: bool = False) -> list[Stimulus]:
    """Bring the build up to date. With `new`, leave a frozen build behind and start another."""
    previous, heard = read_manifest(study.manifest_file), heard_builds(study)
    frozen = [] if new else frozen_rows(study, previous, heard)
    recipes = plan_recipes(study, instrument, frozen)
    intact = {
        (row.key, row.recipe): row
        for row in previous
        if (study.build_dir / row.wav).exists() and (study.build_dir / row.midi).exists()
    }
    kept = {r.key: row for r in recipes if (row := intact.get((r.key, r.columns["recipe"])))}
    if not frozen and not len(kept) == len(recipes) == len(previous):
        kept = {}
    made = {}
    if len(kept) < len(recipes):
        drafts = _drafts(study, recipes, instrument, frozen)
        fields = ("excerpt", "performer", "take", "condition")
        stale = [draft for draft in drafts if tuple(draft.columns[field] for field in fields) not in kept]
        made = {
            row.key: row for row in _make(study, stale, instrument, frozen[0].gain_db if frozen else None)
        }
    rows = [row.model_copy(update=r.columns) for r in recipes if (row := made.get(r.key) or kept.get(r.key))]

    require_unchanged(study, frozen, rows)
    build = frozen[0].build if frozen else hash_value(sorted([*row.key, row.sound] for row in rows))
    replaces = set(previous[0].replaces.split() if previous else []) | (heard if new else set())
    stamp = {"build": build, "replaces": " ".join(sorted(replaces - {build}))}
    rows = [row.model_copy(update=stamp) for row in rows]
    publish(study, rows, previous)
    return rows
