"""Where a score's dynamics, hairpins and words apply."""

import pandas as pd
import pytest

from deadpan.analysis.production.dynamics.shapes import named
from deadpan.music.scorefile import read_score
from deadpan.music.signs import read_marked
from tests.support.ensembles import dynamic, ensemble, wedge
from tests.support.scores import BACK, ending, note

FOUR, START, STOP = note("C", quarters=1) * 4, wedge("crescendo"), wedge("stop")
LATER = [FOUR] * 6 + [wedge("diminuendo") + FOUR + STOP]


def moved(direction, quarters):
    return direction.replace("</direction>", f"<offset>{quarters}</offset></direction>")


@pytest.mark.parametrize(
    ("bars", "spans"),
    [
        ([START + moved(STOP, 3) + note("C")], [(0, 3)]),
        ([START + STOP + note("C")], [(0, 0)]),
        ([note("C", '<tie type="start"/>'), START + note("C", '<tie type="stop"/>') + STOP], [(4, 8)]),
        ([START + FOUR, ending("1", FOUR + STOP) + BACK, ending("2", FOUR)], [(0, 8), (8, 16)]),
        ([START + FOUR + STOP, START + FOUR + STOP], [(0, 4), (4, 8)]),
        ([START + FOUR], [(0, -1)]),
    ],
)
def test_a_hairpin_never_takes_the_stop_of_a_later_one(tmp_path, bars, spans):
    signs = read_marked(ensemble(tmp_path / "a.xml", {"Piano": bars + LATER})).signs.fillna(-1)
    own = signs[signs["text"] == "crescendo"]
    assert list(zip(own["start"], own["end"], strict=True)) == spans


@pytest.mark.parametrize(("offset", "start"), [(2, 2), (1.9, 2), (0.2, 0), (-0.2, 0)])
def test_an_offset_moves_a_sign_to_its_note(tmp_path, offset, start):
    path = ensemble(tmp_path / "a.xml", {"Piano": [moved(dynamic("ff"), offset) + FOUR]})
    assert read_marked(path).signs["start"].tolist() == [start]


@pytest.mark.parametrize(
    ("names", "texts"),
    [
        ([], ["non rit.", "senza cresc.", "ritmico", "Ritornello", "Strings", "G string", "Marcia funebre"]),
        ([], ["F muta in E", "Piano tacet"]),
        (["ritardando"], ["rit.", "poco riten.", "ritard.", "rall. ma non troppo"]),
        (["accelerando"], ["string.", "poco a poco stringendo"]),
        (["f"], ["poco f", "meno f", "ben f", "sempre più f"]),
        (["p"], ["molto p", "espress. p", "sub. p", "mfp"]),
        (["a tempo"], ["Tempo 1", "In tempo", "Tempo I°"]),
        (["marcato"], ["marc.", "ben marcato"]),
    ],
)
def test_words_mean_what_they_say(names, texts):
    found = {t: list(named(pd.DataFrame({"text": [t], "part": 0, "start": 0}))["name"]) for t in texts}
    assert found == dict.fromkeys(texts, names)


def test_notes_have_the_ids_that_a_take_is_aligned_to(tmp_path):
    path = ensemble(tmp_path / "a.xml", {"Flute": [FOUR + BACK, FOUR], "Oboe": [FOUR + BACK, FOUR]})
    ids = read_score(path).id.tolist()
    assert read_marked(path).score.id.tolist() == ids and ids[:2] == ["p1n1-1", "p2n1-1"]
