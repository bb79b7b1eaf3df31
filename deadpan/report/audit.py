"""The audit page: what was built, to see and hear, and what might give the answers away."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from deadpan.music.cues import Cues
from deadpan.music.performance import Performance
from deadpan.music.timemap import TimeMap
from deadpan.report.page import Block, Html, Section, Table, Text, templates, write_page
from deadpan.stimuli.audit.confounds import FLAG_OVERALL, FLAG_PART
from deadpan.stimuli.audit.levels import Drop
from deadpan.stimuli.audit.summaries import FULL_SCALE_SPL, twin_conditions, unplayed_notes
from deadpan.stimuli.build import Build
from deadpan.study.folder import Study

_ANSWER_S = 3
_PAGES_S = 300


@dataclass(frozen=True, eq=False)
class Audit:
    """`session` is a listener's number of trials and seconds of sound, unless none can be scheduled."""

    build: Build
    problems: list[str]
    confounds: pd.DataFrame
    drop: Drop | None
    session: tuple[int, float] | None
    takes: pd.DataFrame
    note_errors: pd.DataFrame

    @property
    def session_minutes(self) -> float | None:
        return (
            round((self.session[1] + self.session[0] * _ANSWER_S + _PAGES_S) / 60, 1)
            if self.session
            else None
        )

    @property
    def excluded(self) -> list[str]:
        built = {row.key[:3] for row in self.build.rows}
        keys = ((t.source.excerpt, t.source.performer, t.source.take) for t in self.build.takes if t.errors)
        return [" / ".join(key) for key in keys if key not in built]

    def flags(self, study: Study) -> list[str]:
        choice = study.spec.task.paradigm == "original"
        tells = "tells the original from it" if choice else "separates same from different pairs"
        flags = []
        for row in self.confounds.to_dict("records"):
            if row["flagged"]:
                worst = f"; {row['worst_auc']:.2f} for {row['worst']}" if row["auc"] < FLAG_OVERALL else ""
                both = " to it and to the original" if choice and row["remedy"].startswith("add") else ""
                flags.append(
                    f"{row['condition']}: {row['confound']} alone {tells} (AUC {row['auc']:.2f}{worst}). "
                    f"If that is not intended, {row['remedy']}{both}."
                )
        for conditions, excerpts in twin_conditions(self.build.rows).items():
            flags.append(
                f"{' and '.join(conditions)} are the same sounds in {', '.join(excerpts)}. Check their steps: "
                "one that averages or equalises needs takes that differ."
            )
        for excerpt, notes in unplayed_notes(self.build.takes).items():
            flags.append(
                f"{excerpt}: no take plays the score's {notes}. Repair puts such notes in, so check the score for a misprint."
            )
        if drop := self.drop:
            flags.append(
                f"instrument: velocity {drop.harder} is {drop.drop_db:.1f} dB quieter than {drop.softer} at "
                f"pitch {drop.pitch}, so level does not follow velocity. Choose another SoundFont."
            )
        return flags


def _drawing(performance: Performance) -> dict[str, Any]:
    """What audit.js draws, with times in milliseconds."""

    def rows(*columns: Any) -> Any:
        return np.column_stack(columns).round().astype(int).tolist()

    cues, (down, up) = Cues.of(performance), performance.sustain.spans()
    beats_ms = 1000 * TimeMap.of(performance).to_seconds(cues.beat_quarters)
    return {
        "notes": rows(
            1000 * performance.onset_s, 1000 * performance.offset_s, performance.pitch, performance.velocity
        ),
        "pedal": rows(
            1000 * down, 1000 * np.where(np.isfinite(up), up, np.maximum(down, performance.offset_s.max()))
        ),
        "tempo": rows(beats_ms[:-1], beats_ms[1:], np.maximum(cues.bpm * np.exp(cues.tempo_curve), 1)),
    }


def _excerpt(study: Study, build: Build, name: str) -> Section:
    own = [(row, p) for row, p in zip(build.rows, build.performances, strict=True) if row.excerpt == name]
    takes: dict[tuple[str, str], dict[str, Any]] = {}
    for row, performance in own:
        cell = {"row": row, "drawing": _drawing(performance) if performance else None}
        takes.setdefault((row.performer, row.take), {})[row.condition] = cell
    grid = templates().get_template("audit-excerpt.html")
    markup = grid.render(conditions=list(study.spec.conditions), takes=takes, first=own[0][0])
    return Section(name + (" (training)" if own[0][0].training else ""), [Html(Markup(markup))])


def _verdict(study: Study, audit: Audit) -> Section:
    flags = audit.flags(study)
    blocks: list[Block] = [Text(problem, "banner") for problem in audit.problems]
    blocks += [Text(flag, "finding") for flag in flags] or [Text("Nothing is flagged.", "finding")]
    if audit.session:
        trials, sound_s = audit.session
        blocks.append(
            Text(
                f"A session lasts about {audit.session_minutes:.0f} minutes: {trials} trials that sound for "
                f"{sound_s / 60:.1f} minutes, {_ANSWER_S} s for each answer, and {_PAGES_S // 60} minutes for "
                "instructions, breaks and forms."
            )
        )
    headings = {"condition": "Condition", "confound": "Confound", "auc": "AUC", "worst": "Highest for"}
    headings |= {"worst_auc": "AUC there", "flagged": "Flagged", "remedy": "Remedy"}
    method = (
        "An AUC of 0.5 means that the property says nothing about the right answer, and 1 that it always "
        f"gives it away. A flag is an AUC of {FLAG_OVERALL} or more overall, or {FLAG_PART} for one excerpt or "
        "performer. Differences too small to hear count as ties. A flag is no fault if the condition is "
        "meant to keep that cue."
    )
    table = Table("confounds", "Each confound in each condition", audit.confounds, headings)
    return Section("Flags", [*blocks, table, Text(method, "note")])


def _take_table(
    name: str, caption: str, takes: pd.DataFrame, measures: Mapping[str, str], digits: int
) -> list[Table]:
    headings = {"excerpt": "Excerpt", "performer": "Performer", "takes": "Takes"}
    for measure, label in measures.items():
        if f"{measure}_mean" in takes:
            headings |= {f"{measure}_mean": label, f"{measure}_sd": "SD"}
    return [Table(name, caption, takes[list(headings)], headings, digits=digits)] if len(headings) > 3 else []


def _takes(study: Study, audit: Audit) -> Section:
    loudness = {"length_s": "Length (s)", "lufs": "Loudness (LUFS)", "sones": "Loudness (sones)"}
    articulation = {"gap_s": "Gap after a note (s)", "note_s": "Note length (s)"}
    blocks: list[Block] = [
        *_take_table("length-loudness", "Length and loudness (Table 6.1)", audit.takes, loudness, 2),
        *_take_table(
            "articulation", "Articulation and note length (Table 6.2)", audit.takes, articulation, 3
        ),
        Text(
            "Means and SDs over each performer's takes, after Vaquero Patricio (2019). Loudness is that of the "
            "unaltered condition, if there is one. 'deadpan build --sones' adds sones, with a full-scale sine at "
            f"{FULL_SCALE_SPL} dB SPL. A gap runs from key up to the note's written end; a negative one is overlap.",
            "note",
        ),
    ]
    fate = {
        "repair": "All were repaired before any condition.",
        "keep": "Unisons were merged; extra and missing notes were kept as played.",
        "exclude": f"Takes excluded for extra or missing notes: {', '.join(audit.excluded) or 'none'}.",
    }[study.spec.stimuli.note_errors]
    count = len(audit.note_errors)
    if audit.build.takes:
        blocks.append(Text(f"Note errors in the takes: {count}. {fate if count else ''}"))
    blocks += [Table("note-errors", "Note errors", audit.note_errors)] if count else []
    return Section("Takes", blocks)


def write_audit(study: Study, audit: Audit) -> list[Path]:
    """Write build/audit.html and its tables, and return their paths."""
    rows = audit.build.rows
    legend = Html(Markup(templates().get_template("audit-legend.html").render(drawn=bool(audit.build.takes))))
    sections = [_verdict(study, audit), _takes(study, audit), Section("Stimuli", [legend])]
    sections += [_excerpt(study, audit.build, name) for name in dict.fromkeys(row.excerpt for row in rows)]
    page = write_page(
        study.build_dir / "audit.html",
        f"Audit: {study.spec.title}",
        sections,
        subtitle=f"Build {rows[0].build}: {len(rows)} stimuli at one gain of {rows[0].gain_db:+.0f} dB. "
        + (study.spec.credit or ""),
        banner="The performers are simulated." if study.spec.simulated_performers else "",
        spare_others=False,
    )
    tables = (block for section in sections for block in section.blocks if isinstance(block, Table))
    return [page, *(page.with_name(f"{table.name}.csv") for table in tables)]
