"""Takes that do not run cleanly from the first bar to the last."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deadpan
from deadpan import DeadpanError
from deadpan.core.files import write_file
from deadpan.music.alignment import align_performance, read_aligned
from deadpan.music.midi import midi_bytes, read_midi
from deadpan.music.passage import Passage, by_bars
from deadpan.music.performance import Performance
from deadpan.music.scorefile import read_score
from deadpan.stimuli import prepared
from deadpan.stimuli.audit.summaries import unplayed_notes
from deadpan.stimuli.excerpts import Take, load_takes, prepare
from deadpan.stimuli.sources import find_sources
from deadpan.study.folder import Study
from tests.support.scores import BACK, musicxml, note
from tests.support.studies import cli

# Bars 1-6 are repeated, and bar 8 has a trill on its third note.
TUNE = np.random.default_rng(1).permuted(np.tile(np.arange(21), (3, 1)), axis=1).ravel()[:48]
A, B = np.arange(24), np.arange(24, 48)
TRILL = 30
PITCH = 48 + 12 * (TUNE // 7) + np.array([0, 2, 4, 5, 7, 9, 11])[TUNE % 7]


@pytest.fixture(scope="module")
def score_file(tmp_path_factory):
    trill = "<notations><ornaments><trill-mark/></ornaments></notations>"
    notes = [note("CDEFGAB"[n % 7], trill * (i == TRILL), 1, 3 + n // 7) for i, n in enumerate(TUNE)]
    bars = ["".join(notes[i : i + 4]) + BACK * (i == 20) for i in range(0, 48, 4)]
    return musicxml(tmp_path_factory.mktemp("tune") / "tune.musicxml", bars)


@pytest.fixture(scope="module")
def score(score_file):
    return read_score(score_file)


def play(*runs):
    """The tune's notes, half a second each; -1 is a note left out."""
    which = np.concatenate(runs)
    onset = 1 + np.flatnonzero(which >= 0) / 2
    return Performance(onset, onset + 0.4, PITCH[which[which >= 0]], np.full(len(onset), 64))


def mended(take, score, bars=None):
    return prepare(
        align_performance(take, score), by_bars(score.bars, bars) if bars else Passage(), mend=True
    )


@settings(max_examples=14)
@given(st.booleans(), st.sampled_from([0, 10, 22, 23, 24, 25, 47]))
def test_a_skipped_repeat_is_cut_out_and_a_missed_note_filled_in(score, repeated, missed):
    whole = np.concatenate([A, A, B] if repeated else [A, B])
    played, errors = mended(play(np.where(np.arange(len(whole)) == missed, -1, whole)), score)
    assert played.pitch.tolist() == PITCH[whole].tolist()
    assert played.score.onset_quarters.tolist() == list(range(len(whole)))
    np.testing.assert_allclose(played.onset_s, play(whole).onset_s)
    assert [(error.kind, error.pitch) for error in errors] == [("missing", PITCH[whole[missed]])]


def test_bars_are_found_on_either_side_of_a_skipped_repeat(score):
    for bars, notes in [("5-6", A[16:]), ("7-8", B[:8])]:
        played, errors = mended(play(A, B), score, bars)
        assert played.pitch.tolist() == PITCH[notes].tolist() and not errors
        np.testing.assert_allclose(played.offset_s - played.onset_s, 0.4)
    assert mended(play(np.where(A == 10, -1, A), B), score, "1-6")[0].pitch.tolist() == PITCH[A].tolist()
    with pytest.raises(DeadpanError, match="does not play bars 1-4"):
        mended(play(A, B), score, "1-4@2")


@pytest.mark.parametrize(("runs", "bars"), [((A, B), "6.3-8@2"), ((A, B), "5-1.2"), ((A, A, B[:14]), "7-10")])
def test_the_end_of_an_excerpt_is_never_made_up(score, runs, bars):
    with pytest.raises(DeadpanError, match="does not play"):
        mended(play(*runs), score, bars)


def test_a_note_that_no_take_plays_is_named(score):
    def take(performer, *missed):
        played = mended(play(np.where(np.isin(A, missed), -1, A), B), score, "1-6")
        return Take(SimpleNamespace(excerpt="tune", performer=performer, playing=1), *played)

    assert not unplayed_notes([take("ann", 9), take("bob", 13)]) and not unplayed_notes([take("ann", 9)] * 2)
    name = f"{'CDEFGAB'[TUNE[9] % 7]}{3 + TUNE[9] // 7}"
    assert unplayed_notes([take("ann", 9), take("bob", 9, 13)]) == {"tune": f"{name} in bar 3"}


def test_a_fresh_start_is_refused_only_where_it_would_leave_a_hole(score):
    take = play(A, A, B[:20], B[2:])
    with pytest.raises(DeadpanError, match=r"18 notes .* that the score does not"):
        mended(take, score)
    np.testing.assert_allclose(np.diff(mended(take, score, "9-12")[0].onset_s), 0.5)
    with pytest.raises(DeadpanError, match="3 notes"):
        mended(play(A, B[:15], [-1] * 4, B[12:]), score)


def test_playing_on_after_the_end_loses_nothing(score):
    played = mended(play(A, A, B, A), score)[0]
    np.testing.assert_allclose(played.onset_s, play(A, A, B).onset_s)


def test_a_trill_is_one_held_note_and_no_wrong_one(score):
    plain = play(A, B)
    start = plain.onset_s[TRILL]
    onset = np.append(plain.onset_s, start + np.arange(1, 7) * 0.07)
    offset = np.append(np.where(plain.onset_s == start, start + 0.06, plain.offset_s), onset[48:] + 0.06)
    pitch = np.append(plain.pitch, PITCH[TRILL] + np.array([1, 0] * 3))
    played, errors = mended(Performance(onset, offset, pitch, [64] * 54), score)
    assert [(error.kind, error.bar) for error in errors] == [("ornament", 8)]
    np.testing.assert_allclose([played.onset_s[TRILL], played.offset_s[TRILL]], [start, start + 0.48])


@pytest.mark.parametrize("pitch", [PITCH[::-1], PITCH + 1, PITCH - 12], ids=["backwards", "sharp", "octave"])
def test_another_piece_is_refused(score_file, tmp_path, pitch):
    path = write_file(tmp_path / "take.mid", midi_bytes(replace(play(A, B), pitch=pitch)))
    result = cli("align", path, "--score", score_file)
    assert result.exit_code == 2 and "take.mid: The take does not fit the score" in result.output


def test_too_many_notes_are_refused(score):
    with pytest.raises(DeadpanError, match="30,001 notes, over the limit"):
        align_performance(play(np.resize(A, 30_001)), score)


def study_of(folder, score_file, excerpt, **takes):
    """With a study file as Notepad saves it."""
    write_file(folder / "scores" / "Étude 1.MusicXML", score_file.read_bytes())
    text = f'title = "Qui joue ?"\r\n\r\n[excerpts."Étude 1"]\r\n{excerpt}\r\n'
    write_file(folder / "study.toml", text.encode("utf-8-sig"))
    for name, take in takes.items():
        content = take if isinstance(take, bytes) else midi_bytes(take)
        write_file(folder / "takes" / f"Zoë {name}" / "E\u0301tude 1_1.MID", content)
    study, bad = Study.open(folder), {}
    good = load_takes(
        study, find_sources(study, "Étude 1"), lambda s, message: bad.update({s.performer[4:]: message})
    )
    return {take.source.performer[4:]: take.performance for take in good}, bad


def test_bad_takes_are_named_and_the_rest_kept(tmp_path, score_file):
    other = replace(play(A, B), pitch=PITCH + 1)
    takes = {"a": play(A, B), "b": play(A, B), "c": play(A, A, B), "d": other, "e": b"MThd", "f": play(A[:1])}
    good, bad = study_of(tmp_path, score_file, "", **takes)
    assert list(good) == ["a", "b"] and good["a"].score is good["b"].score
    for name, cause in {
        "c": "skips other bars",
        "d": "does not fit",
        "e": "cut short",
        "f": "too few",
    }.items():
        assert f"Zoë {name}" in bad[name] and cause in bad[name]


def test_a_take_may_hold_its_passage_alone(tmp_path, score_file):
    good, bad = study_of(
        tmp_path, score_file, 'bars = "2-5@2"', alone=play(A[4:20]), whole=play(A, A, B), short=play(A[4:12])
    )
    assert good["alone"].pitch.tolist() == good["whole"].pitch.tolist() == PITCH[4:20].tolist()
    assert list(bad) == ["short"] and "does not play bars" in bad["short"]


def test_nothing_is_parsed_or_aligned_twice_unless_it_changes(tmp_path, score_file, monkeypatch):
    first = study_of(tmp_path, score_file, "", a=play(A, B))[0]["a"]
    with monkeypatch.context() as patch:
        for name in ("read_score", "read_aligned", "align_performance"):
            patch.delattr(prepared, name)
        assert study_of(tmp_path, score_file, "")[0]["a"].to_frame().equals(first.to_frame())
    for path in tmp_path.glob("build/cache/*"):
        path.write_bytes(path.read_bytes()[:100])
    assert study_of(tmp_path, score_file, "")[0]["a"].to_frame().equals(first.to_frame())
    assert len(study_of(tmp_path, score_file, "", a=play(A, A, B))[0]["a"]) == 72


def test_a_concert_take_without_its_second_repeat(corpus):
    sonata = corpus("asap") / "Beethoven" / "Piano_Sonatas"
    full, short = (read_score(sonata / name / "xml_score.musicxml") for name in ("24-1", "24-1_no_2_repeat"))
    played = prepare(read_aligned(sonata / "24-1_no_2_repeat" / "Cui06M.mid", full), Passage(), mend=True)[0]
    assert played.pitch.tolist() == short.merge_unisons()[0].pitch.tolist()
    assert np.diff(np.sort(played.onset_s)).max() < 5
    with pytest.raises(DeadpanError, match="does not fit"):
        align_performance(read_midi(sonata / "16-1" / "Woo01.mid"), full)


def test_the_asap_protocol_has_true_second_takes(corpus, tmp_path):
    study = deadpan.init(tmp_path / "study", "asap", data=corpus("asap"), synth="builtin")
    for name in study.spec.excerpts:
        sources = find_sources(study, name)
        performers = {source.performer for source in sources}
        assert len({source.path.read_bytes() for source in sources}) >= 2 * len(performers) >= 4
