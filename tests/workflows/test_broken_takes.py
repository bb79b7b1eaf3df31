"""Takes that stop, drop out or start again, and marks with a double tap: nothing unplayed is measured."""

from dataclasses import replace

import numpy as np
import pytest

import deadpan
from deadpan.analysis.production.comparison.panel import Panel
from deadpan.analysis.production.comparison.shape import summary
from deadpan.music.curves import Curves
from deadpan.music.midi import midi_bytes, read_midi
from tests.support.performers import beat_table
from tests.support.studies import cli

PIECE = "Mozart_K331_1st-mov"


def spliced(take, *spans):
    """The notes of each (start, end, shift), in seconds."""
    notes = [np.flatnonzero((take.onset_s >= start) & (take.onset_s < end)) for start, end, _ in spans]
    kept, by = (
        take.select(np.concatenate(notes)),
        np.repeat([span[2] for span in spans], list(map(len, notes))),
    )
    return replace(kept, onset_s=kept.onset_s + by, offset_s=kept.offset_s + by)


@pytest.fixture(scope="module")
def curves(corpus, tmp_path_factory):
    vienna, folder = corpus("vienna4x22"), tmp_path_factory.mktemp("takes")
    take = read_midi(vienna / f"midi/{PIECE}_p12.mid")
    edits = {
        "whole": [(0, 999, 0)],
        "stopped": [(0, 57.2, 0)],
        "hole": [(0, 54.2, 0), (63, 999, 0)],
        "restart": [(0, 60, 0), (54.2, 999, 9)],
    }
    for name, spans in edits.items():
        (folder / f"{name}.mid").write_bytes(midi_bytes(spliced(take, *spans)))
    found = deadpan.performance_curves([folder], score=vienna / f"musicxml/{PIECE}.musicxml")
    return {each.name: each for each in found}


def test_the_summary_is_of_what_was_played(curves):
    table = summary(Panel.of(list(curves.values()))).set_index("name")
    assert table.loc["whole", "doubtful_events"] == 0 and table.loc["stopped", "duration_s"] < 57.2
    for name in ("hole", "restart"):
        for measure, share in (("overall_bpm", 0.02), ("tempo_mean", 0.02), ("tempo_sd", 0.1)):
            assert table.loc[name, measure] == pytest.approx(table.loc["whole", measure], rel=share)


def test_a_model_observes_nothing_after_a_take_stops(curves, tmp_path):
    beat_table().to_csv(tmp_path / "beats.csv", index=False)
    options = {"setting": "performer", "performer": "ann", "target": "tempo", "output": tmp_path / "m.npz"}
    found = deadpan.model_apply(deadpan.model_fit(tmp_path / "beats.csv", **options), curves["stopped"])
    assert found["surprise"].notna().tolist() == sorted(found["time_s"].shift(-1) < 57.2, reverse=True)


def test_a_double_tap_is_doubtful_and_a_long_pause_is_not():
    steady = Curves.from_table(beat_table()[:48].assign(time_s=np.arange(48) / 2), name="taps")
    time_s = steady.time_s + 5 * (np.arange(48) > 30)
    time_s[11] = time_s[10] + 0.012
    assert np.flatnonzero(replace(steady, time_s=time_s).doubting().doubtful).tolist() == [10, 11]


def test_a_take_does_not_differ_from_its_own_first_half(corpus, tmp_path):
    vienna = corpus("vienna4x22")
    whole, half = vienna / f"midi/{PIECE}_p12.mid", tmp_path / "half.mid"
    half.write_bytes(midi_bytes(spliced(read_midi(whole), (0, 57.2, 0))))
    score = ["--score", vienna / f"musicxml/{PIECE}.musicxml"]
    done = cli("model", "dynamics", whole, half, *score, "--model", "linear", "-o", tmp_path / "out")
    assert done.stdout.startswith("The two do not differ.")
