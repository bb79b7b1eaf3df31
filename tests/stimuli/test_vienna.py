"""The thesis's conditions on all 88 takes of the Vienna corpus."""

import numpy as np
import pytest

from deadpan.music.alignment import align_performance, read_aligned
from deadpan.music.midi import midi_bytes, read_midi
from deadpan.music.passage import Passage
from deadpan.music.repair import merge_unisons
from deadpan.music.scorefile import read_score
from deadpan.stimuli.excerpts import prepare, with_lead_in
from deadpan.stimuli.manipulations.base import Context
from deadpan.stimuli.manipulations.deadpan import deadpan_loudness, deadpan_timing


@pytest.fixture(
    scope="module", params=["Chopin_op10_no3", "Chopin_op38", "Mozart_K331_1st-mov", "Schubert_D783_no15"]
)
def takes(request, corpus):
    vienna, piece = corpus("vienna4x22"), request.param
    score = read_score(vienna / "musicxml" / f"{piece}.musicxml")
    names = [f"{piece}_p{number:02}" for number in range(1, 23)]
    return [read_aligned(vienna / "midi" / f"{n}.mid", score, vienna / "match" / f"{n}.match") for n in names]


def test_conditions_change_only_their_own_cue(takes, tmp_path):
    def through_file(performance):
        (tmp_path / "out.mid").write_bytes(midi_bytes(with_lead_in(performance, 0.25)))
        return read_midi(tmp_path / "out.mid")

    def timing(p):
        return np.concatenate([p.pitch, p.onset_s, p.offset_s, p.sustain.time_s, p.sustain.value])

    repaired = [prepare(take, Passage(), mend=True)[0] for take in takes]
    context = Context(60, 50, {(str(n), "1"): take for n, take in enumerate(repaired)})
    common = through_file(deadpan_timing(repaired[0], context))
    assert len(common.sustain.value) > 10
    for take, played in zip(takes, repaired, strict=True):
        unaltered, flat = through_file(played), through_file(deadpan_loudness(played, context))
        metronomic = through_file(deadpan_timing(played, context))
        np.testing.assert_allclose(timing(metronomic), timing(common), rtol=0, atol=1e-9)
        assert sorted(zip(metronomic.pitch, metronomic.velocity, strict=True)) == sorted(
            zip(played.pitch, played.velocity, strict=True)
        )
        np.testing.assert_allclose(timing(flat), timing(unaltered), rtol=0, atol=1e-9)
        assert set(flat.velocity) == {50} and not len(flat.soft.value)
        assert len(metronomic) == len(unaltered) == len(take.score.merge_unisons()[0])
        assert (metronomic.offset_s - metronomic.onset_s).max() <= take.score.duration_quarters.max() + 0.5
        assert (unaltered.offset_s - unaltered.onset_s).max() <= (take.offset_s - take.onset_s).max() + 1
        assert unaltered.sustain.at(np.inf) == metronomic.sustain.at(np.inf) == 0


def test_alignment_agrees_with_the_reference(takes):
    def links(performance):
        merged = merge_unisons(performance)[0]
        return set(zip(merged.score_index[merged.matched], merged.onset_s[merged.matched], strict=True))

    for take in takes[:2]:
        ours, theirs = links(align_performance(take, take.score)), links(take)
        assert 2 * len(ours & theirs) / (len(ours) + len(theirs)) > 0.98


def test_the_repeated_notes_that_end_the_ballade_are_matched_in_order(corpus):
    vienna = corpus("vienna4x22")
    take = read_aligned(
        vienna / "midi/Chopin_op38_p01.mid", read_score(vienna / "musicxml/Chopin_op38.musicxml")
    )
    last = take.score_index[np.argsort(take.onset_s)[-6:]]
    assert take.score.onset_quarters[last].tolist() == [132, 132.5, 133, 133.5, 134, 134.5]
