import zipfile

import numpy as np
import pytest

from deadpan import DeadpanError
from deadpan.music.alignment import read_aligned
from deadpan.music.curves import score_events
from deadpan.music.matchfile import read_match
from deadpan.music.passage import Passage, by_bars, by_beats
from deadpan.music.scorefile import read_score
from tests.support.scores import BACK, FORWARD, ending, musicxml, note

C, D, E, F = (note(step) for step in "CDEF")


def steps(path):
    return "".join("C D EF G A B"[pitch - 60] for pitch in read_score(path).pitch)


@pytest.mark.parametrize(
    ("bars", "played"),
    [
        ([C, FORWARD + D, E + BACK, F], "CDEDEF"),
        ([C + BACK, D + BACK], "CCDD"),
        ([C + BACK.replace("/>", ' times="3"/>'), D], "CCCD"),
        ([C, FORWARD + D], "CD"),
        ([C, ending("1", D) + BACK, ending("2", E), F + BACK], "CDCEFF"),
        ([C, ending("1, 2", D) + BACK, ending("3", E)], "CDCDCE"),
        ([C + BACK, D + '<sound fine="yes"/>', E + BACK + '<sound dacapo="yes"/>'], "CCDEDECD"),
        ([C, '<sound segno="s"/>' + D + '<sound tocoda="c"/>', E + '<sound dalsegno="s"/>', '<sound coda="c"/>' + F + BACK], "CDEDFF"),
        ([C, ending("1", D) + BACK, ending("2", E) + '<sound fine="yes"/>', F + '<sound dacapo="yes"/>'], "CDCEFCE"),
        ([C, ending("1", D) + BACK, ending("2", E) + '<sound tocoda="c"/>', D + '<sound dacapo="yes"/>', '<sound coda="c"/>' + F], "CDCEDCEF"),
    ],
)  # fmt: skip
def test_repeats(bars, played, tmp_path):
    assert steps(musicxml(tmp_path / "score.xml", bars)) == played


def test_an_upbeat_is_the_last_beat_at_every_playing(tmp_path):
    upbeat, short = note("G", quarters=1), note("E", quarters=3) + BACK
    score = read_score(musicxml(tmp_path / "score.xml", [upbeat, C, short, FORWARD + upbeat, D, short]))
    events = score_events(score, "note")
    assert events["beat"].tolist() == [3, 0, 0] * 4 and len(score_events(score, "beat")) == 30
    assert by_bars(score.bars, "3-4") == Passage(15, 20) and by_beats(score.bars, "9-12") == Passage(8, 12)


def test_a_range_takes_the_playing_of_a_split_bar_that_has_its_beat(tmp_path):
    upbeat, short = note("G", quarters=1), note("E", quarters=3) + BACK
    path = musicxml(tmp_path / "score.xml", [upbeat, C, short, upbeat, D])
    with pytest.raises(DeadpanError, match="a beat that bar 3 does not have"):
        by_bars(read_score(path).bars, "1-3.1")
    path.write_text(path.read_text().replace('number="4"', 'number="X1"'))
    assert by_bars(read_score(path).bars, "2.4-4") == Passage(15, 20)


def test_a_rest_that_runs_a_little_over_does_not_lengthen_its_bar(tmp_path):
    padded = "<attributes><divisions>16</divisions></attributes>" + note("C", quarters=64)
    padded += '<note print-object="no"><rest/><duration>1</duration></note>'
    assert (
        read_score(musicxml(tmp_path / "score.xml", [C, padded, note("D", quarters=64)])).onset_quarters[-1]
        == 8
    )


def test_a_tie_leads_into_both_endings(tmp_path):
    start, stop = (note("C", f'<tie type="{kind}"/>') for kind in ("start", "stop"))
    score = read_score(musicxml(tmp_path / "score.xml", [start, ending("1", stop) + BACK, ending("2", stop)]))
    assert (score.onset_quarters.tolist(), score.duration_quarters.tolist()) == ([0, 8], [8, 8])
    assert score.bars.number.tolist() == [1, 2, 1, 3] and score.id.tolist() == ["p1n1-1", "p1n1-2"]


def test_utf16_and_an_archive_with_an_accent(tmp_path):
    text = musicxml(tmp_path / "plain.xml", [C, D]).read_text()
    with zipfile.ZipFile(tmp_path / "Prélude.MXL", "w") as archive:
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="é.xml"/></container>')
        archive.writestr("é.xml", text.encode("utf-16"))
    assert steps(tmp_path / "Prélude.MXL") == "CD"


@pytest.mark.parametrize(
    ("bars", "cause"),
    [
        ([C, ending("1", D), ending("2", E)], "never lead to bar 3"),
        ([C + '<sound dalsegno="s"/>'], "segno that it does not have"),
        ([C + BACK.replace("/>", ' times="999999999"/>')], "over the limit"),
        ([C, C.replace("</step>", "</step><alter>0.5</alter>")], "bar 2 has a microtone"),
        (["<note><rest/><duration>4</duration></note>"], "no pitched notes"),
    ],
)
def test_a_score_that_cannot_be_played_is_named_with_the_cause(bars, cause, tmp_path):
    with pytest.raises(DeadpanError, match=f"score.xml.*{cause}"):
        read_score(musicxml(tmp_path / "score.xml", bars))


def test_every_public_test_file_is_read_or_its_fault_named(corpus):
    faults = {}
    for path in corpus("musicxml-tests").glob("[0-9]*"):
        try:
            score = read_score(path)
        except DeadpanError as error:
            if "<pitch>" in path.read_text(encoding="latin-1"):
                faults[path.name.partition("-")[0]] = str(error)
            else:
                assert "no pitched notes" in str(error)
            continue
        if path.suffix != ".mxl" and not any(sign in path.read_bytes() for sign in (b"<tie", b"<repeat")):
            assert len(score) == path.read_bytes().count(b"<pitch>"), path.name
    assert sorted(faults) == ["01d", "01f", "32ad"]
    assert "microtone" in faults["01d"] and "microtone" in faults["01f"] and "line 141" in faults["32ad"]


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("03c", "duration_quarters", [1, 1, 1, 1, 2, 2]),
        ("11c", "onset_quarters", [0, 0.5, 1, 1.5, 2, 2.5, 6.5, 7.5]),
        ("23a", "onset_quarters", [0, 2 / 3, 4 / 3, 2, 8 / 3, 10 / 3, 4]),
        ("24b", "grace_rank", [0, 1, 1, 0, 1, 1, 0, 0]),
        ("33b", "duration_quarters", [8]),
        ("45b", "onset_quarters", [0, 4, 8, 12, 16]),
        ("46d", "onset_quarters", [-1.5, -0.5, 0, 1, 2, 3, 4, 5]),
        ("72a", "pitch", np.repeat([60, 62, 64, 65, 67, 69, 71, 72], 3)),
        ("72d", "pitch", [72] * 11),
        ("90a", "onset_quarters", [0, 1, 2, 3]),
    ],
)
def test_what_the_public_test_files_describe(corpus, name, field, expected):
    score = read_score(next(corpus("musicxml-tests").glob(f"{name}-*")))
    np.testing.assert_allclose(getattr(score, field)[: len(expected)], expected, atol=1e-6)


@pytest.mark.parametrize("name", ["Bach/Prelude/bwv_848/Lee01M", "Beethoven/Piano_Sonatas/16-1/Woo01"])
def test_match_files_of_both_versions_serve_as_alignment_and_as_score(corpus, name):
    midi, match = (corpus("asap") / f"{name}{suffix}" for suffix in (".mid", ".match"))
    written = read_aligned(midi, read_score(midi.with_name("xml_score.musicxml")), match)
    own = read_aligned(midi, read_match(match).score, match)
    assert written.matched.sum() == own.matched.sum() == match.read_text().count(")-note(")
    for field in ("pitch", "onset_quarters"):
        ours, theirs = (getattr(t.score, field)[t.score_index[t.matched]] for t in (written, own))
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert (
        written.score.bars.number.tolist() == own.score.bars.number[: len(written.score.bars.number)].tolist()
    )


def test_a_damaged_match_file_is_refused(tmp_path):
    lines = ["info(matchFileVersion,1.0.0).", "snote(n1,[C,n],4,1:1,0,1/4,0.0"]
    (tmp_path / "take.match").write_text("\n".join(lines))
    with pytest.raises(DeadpanError, match="1 of its notes are damaged"):
        read_match(tmp_path / "take.match")
