"""The build: every take in every condition at one gain, remaking only what has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from deadpan.core.errors import DeadpanError
from deadpan.core.files import hash_bytes, hash_value, write_file
from deadpan.core.parallel import parallel_map
from deadpan.music.audio import wav_bytes
from deadpan.music.loudness.r128 import integrated_lufs
from deadpan.music.midi import midi_bytes
from deadpan.music.performance import Performance
from deadpan.stimuli.drafts import Chains, Draft, Drafter
from deadpan.stimuli.excerpts import Take
from deadpan.stimuli.freezing import frozen_rows, heard_builds, publish, require_unchanged
from deadpan.stimuli.instruments.base import Instrument
from deadpan.stimuli.render import Rendered, common_gain_db, rendering
from deadpan.stimuli.state import State
from deadpan.study.folder import Study
from deadpan.study.manifest import Stimulus, read_manifest

Columns = dict[str, Any]
# The columns that follow from a stimulus's content and the study's gain.
_SOUND = {"sound", "wav", "midi", "performance", "duration_s", "peak_db", "loudness_lufs", "gain_db"}


@dataclass(frozen=True)
class Build:
    """`performances` follows `rows`, with None for ready-made audio. `takes` includes the excluded ones."""

    rows: list[Stimulus]
    performances: list[Performance | None]
    takes: list[Take]
    bad_takes: list[str]
    rendered: int


def _store(study: Study, content: bytes, suffix: str) -> str:
    path = write_file(study.stimuli_dir / f"{hash_bytes(content)}{suffix}", content)
    return path.relative_to(study.build_dir).as_posix()


def _write(
    study: Study, drafts: Sequence[Draft], sounds: Sequence[Rendered], gain_db: float
) -> list[Columns]:
    def finish(index: int) -> Columns:
        draft, sound = drafts[index], sounds[index]
        gain = gain_db + draft.gain_db
        if sound.peak_db + gain >= 0:
            raise DeadpanError(
                f"{draft.columns['take_file']} would clip at the frozen gain of this study. "
                "Remove it, or start a separate build with: deadpan build --new"
            )
        audio, notes = sound.audio(), draft.performance
        wav = _store(study, wav_bytes(audio, sound.rate, gain), ".wav")
        return {
            "sound": Path(wav).stem,
            "wav": wav,
            "midi": _store(study, midi_bytes(notes), ".mid") if notes else "",
            "performance": _store(study, draft.stored, ".json") if notes else "",
            "duration_s": sound.duration_s,
            "peak_db": round(sound.peak_db + gain, 6),
            "loudness_lufs": round(integrated_lufs(audio * np.float32(10 ** (gain / 20)), sound.rate), 2),
            "gain_db": gain_db,
        }

    return parallel_map(finish, range(len(drafts)), "Writing", threads=True)


def _sounds(
    study: Study,
    drafts: Mapping[str, Draft],
    existing: Mapping[str, Stimulus],
    instrument: Instrument,
    gain_db: float | None,
) -> tuple[dict[str, Columns], int]:
    """Each content's sound columns, and how many were rendered. Existing sounds serve unless the gain moves."""
    kept = {content: existing[content] for content in drafts if content in existing}
    fresh = {content: draft for content, draft in drafts.items() if content not in kept}
    with rendering([draft.material for draft in fresh.values()], instrument) as sounds:
        if gain_db is None:
            peaks = [
                sound.peak_db + draft.gain_db for sound, draft in zip(sounds, fresh.values(), strict=True)
            ]
            gain_db = common_gain_db(peaks + [row.peak_db - row.gain_db for row in kept.values()])
        made = dict(zip(fresh, _write(study, list(fresh.values()), sounds, gain_db), strict=True))
    if moved := {content: drafts[content] for content, row in kept.items() if row.gain_db != gain_db}:
        made |= _sounds(study, moved, {}, instrument, gain_db)[0]
    return {content: row.model_dump(include=_SOUND) for content, row in kept.items()} | made, len(made)


def build_study(study: Study, chains: Chains, instrument: Instrument, last: State, *, new: bool) -> Build:
    """Bring the build up to date. With `new`, leave a frozen build behind and start another."""
    previous, heard = read_manifest(study.manifest_file), heard_builds(study)
    frozen = [] if new else frozen_rows(study, previous, heard)
    intact = cache(partial(last.intact, study))
    earlier = [row for row in previous if intact(row.performance)]
    drafts, takes, bad = Drafter(study, chains, instrument, frozen, earlier).everything()
    existing = {row.content: row for row in previous if all(map(intact, row.files))}
    distinct = {draft.content: draft for draft in drafts}
    sounds, rendered = _sounds(study, distinct, existing, instrument, frozen[0].gain_db if frozen else None)
    rows = [
        Stimulus(**d.columns, **sounds[d.content], content=d.content, build="", replaces="") for d in drafts
    ]

    made = {row.key: row.sound for row in rows}
    require_unchanged(study, [row for row in frozen if made.get(row.key) != row.sound], bad)
    build = frozen[0].build if frozen else hash_value(sorted([*row.key, row.sound] for row in rows))
    replaces = set(previous[0].replaces.split() if previous else []) | (heard if new else set())
    stamp = {"build": build, "replaces": " ".join(sorted(replaces - {build}))}
    rows = [row.model_copy(update=stamp) for row in rows]
    publish(study, rows, previous)
    return Build(rows, [draft.performance for draft in drafts], takes, bad, rendered)
