"""Note alignment against the references of Vienna 4x22 and ASAP, with unisons merged.

    python benchmarks/alignment.py [DATA] [--peer N] [--all] [--each]

DATA (or DEADPAN_DATA) holds the folders vienna4x22 and asap. parangonar by itself, on whole takes, is timed
beside deadpan on the first N takes of each Vienna piece. Of ASAP, the first take of each piece is
aligned, or with --all every one (about five minutes).
"""

import argparse
import csv
import os
import time
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from deadpan import DeadpanError
from deadpan.music.alignment import align_performance, read_aligned
from deadpan.music.corpora.asap import recordings
from deadpan.music.midi import read_midi
from deadpan.music.passage import Passage
from deadpan.music.scorefile import read_score
from deadpan.stimuli.excerpts import prepare

scores = cache(read_score)


def links(take):
    merged = take.score.merge_unisons()[1]
    return set(zip(np.flatnonzero(take.matched), merged[take.score_index[take.matched]], strict=True))


def f_measure(ours, theirs):
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))


def vienna(folder):
    for match in sorted(folder.glob("match/*.match")):
        score = scores(folder / "musicxml" / f"{match.stem[:-4]}.musicxml")
        yield match.stem, read_aligned(folder / "midi" / f"{match.stem}.mid", score, match)


def asap(folder, every=True):
    firsts = {recording.piece: recording for recording in reversed(recordings())}
    for recording in recordings() if every else reversed(firsts.values()):
        take, score = read_midi(folder / recording.midi), scores(folder / recording.score)
        place = {name.removesuffix("-1"): index for index, name in enumerate(score.id)}
        index = np.full(len(take), -1)
        with (folder / recording.alignment).open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                if row["onset"] and row["xml_id"] != "insertion":
                    key = np.flatnonzero(take.pitch == int(row["pitch"]))
                    note = key[np.abs(take.onset_s[key] - float(row["onset"])).argmin()]
                    index[note] = place.get(row["xml_id"].removesuffix("-1"), -1)
        yield recording.midi, replace(take, score=score, score_index=index)


def parangonar(take, score):
    from parangonar import DualDTWNoteMatcher

    def table(**columns):
        columns["id"] = np.arange(len(columns["pitch"])).astype(str)
        return np.asarray(np.rec.fromarrays(list(columns.values()), names=list(columns)))

    merged, merged_index = score.merge_unisons()
    written = table(
        pitch=merged.pitch,
        onset_beat=merged.onset_quarters,
        duration_beat=merged.duration_quarters,
        is_grace=merged.grace_rank > 0,
    )
    played = table(pitch=take.pitch, onset_sec=take.onset_s, duration_sec=take.offset_s - take.onset_s)
    first, index = np.unique(merged_index, return_index=True)[1], np.full(len(take), -1)
    for link in DualDTWNoteMatcher()(written, played):
        if link["label"] == "match":
            index[int(link["performance_id"])] = first[int(link["score_id"])]
    return replace(take, score_index=index)


def report(label, align, references, each):
    wall, cpu = time.perf_counter(), time.process_time()
    aligned = [align(take, take.score) for _, take in references]
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    f = [f_measure(links(ours), links(theirs)) for ours, (_, theirs) in zip(aligned, references, strict=True)]
    for (name, _), value in zip(references, f, strict=True) if each else ():
        print(f"  {value:.4f} {name}")
    print(
        f"{label}, {len(f)} takes: mean F {np.mean(f):.4f}, median {np.median(f):.4f}, lowest {min(f):.4f}; "
        f"{wall:.1f} s wall, {cpu:.1f} s CPU"
    )
    return aligned


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=os.environ.get("DEADPAN_DATA"))
    parser.add_argument("--peer", type=int, default=2)
    parser.add_argument("--each", action="store_true", help="print every take's F")
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    references = list(vienna(options.data / "vienna4x22"))
    warnings.simplefilter("ignore")
    parangonar(references[-1][1], references[-1][1].score)  # its import and compilation are not timed
    report("Vienna, deadpan", align_performance, references, options.each)
    if some := [(name, take) for name, take in references if int(name[-2:]) <= options.peer]:
        report("Vienna, deadpan", align_performance, some, False)
        report("Vienna, parangonar", parangonar, some, False)
    references = list(asap(options.data / "asap", options.all))
    aligned, repaired = report("ASAP, deadpan", align_performance, references, options.each), 0
    for (name, _), take in zip(references, aligned, strict=True):
        try:
            prepare(take, Passage(), mend=True)
            repaired += 1
        except DeadpanError as error:
            print(f"  {name}: {error}")
    print(f"ASAP: {repaired} of {len(aligned)} can be repaired from first bar to last")


if __name__ == "__main__":
    main()
