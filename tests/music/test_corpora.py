import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from deadpan.core.errors import DeadpanError
from deadpan.music.corpora.collections import CORPORA, corpus_curves
from deadpan.music.corpora.corpus import Corpus
from deadpan.music.corpora.mazurkabl import THESIS_PIECES, MazurkaBL

CONTENT = b"beats" * 4000


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A corpus of one file on loopback, the replies that its server has still to give, and its cache."""
    replies = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    registry = tmp_path / "registry.txt"
    registry.write_text(f"a/b.csv {hashlib.sha256(CONTENT).hexdigest()}\n")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Corpus("toy", "CC0", "Toy", f"http://127.0.0.1:{server.server_port}/", registry), replies
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_the_cache_is_damaged(served):
    corpus, replies = served
    replies += [(200, CONTENT)] * 2
    path = corpus.fetch()["a/b.csv"]
    assert (corpus.fetch()["a/b.csv"].read_bytes(), len(replies)) == (CONTENT, 1)
    path.write_bytes(b"damaged")
    assert (corpus.fetch()["a/b.csv"].read_bytes(), len(replies)) == (CONTENT, 0)


@pytest.mark.parametrize(
    "reply",
    [(200, CONTENT.upper()), (200, CONTENT[:5000]), (404, CONTENT)],
    ids=["corrupt", "interrupted", "gone"],
)
def test_a_bad_download_leaves_nothing_and_can_be_tried_again(served, reply, tmp_path):
    corpus, replies = served
    replies += [reply, (200, CONTENT)]
    with pytest.raises(DeadpanError, match="could not be downloaded intact"):
        corpus.fetch()
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert corpus.fetch()["a/b.csv"].read_bytes() == CONTENT


def test_a_local_copy_is_checked(served, tmp_path):
    corpus, _ = served
    with pytest.raises(DeadpanError, match="is missing"):
        corpus.fetch(tmp_path)
    (tmp_path / "a").mkdir()
    (tmp_path / "a/b.csv").write_text("edited")
    with pytest.raises(DeadpanError, match="differs from the pinned release"):
        corpus.fetch(tmp_path)


@pytest.mark.parametrize(
    ("name", "piece", "count"),
    [
        ("mazurkabl", "M06-4", 39),
        ("vienna4x22", "Schubert_D783_no15", 22),
        ("asap", "Bach/Fugue/bwv_885", None),
    ],
)
def test_every_corpus_gives_curves_and_credit(corpus, name, piece, count):
    assert CORPORA[name].licence.startswith("CC BY")
    (curves,) = corpus_curves(name, corpus(name), [piece.lower()]).values()
    assert len(curves) == (count or len(list((corpus(name) / piece).glob("*_note_alignments"))))
    assert {(each.piece, len(each)) for each in curves} == {(piece, len(curves[0]))}
    assert all(
        30 < np.nanmedian(each.tempo_bpm) < 300 and np.isfinite(each.loudness).all() for each in curves
    )
    with pytest.raises(DeadpanError, match="has no piece 'x'"):
        corpus_curves(name, corpus(name), ["x"])


def test_asaps_beats_agree_with_our_own_alignment_of_its_notes(corpus):
    piece = "Bach/Prelude/bwv_848"
    marked, aligned = (
        corpus_curves("asap", corpus("asap"), [piece], per)[piece][0] for per in ("beat", "note")
    )
    downbeats = [each.to_frame().query("beat == 0").set_index("bar")["time_s"] for each in (marked, aligned)]
    assert ((downbeats[0] - downbeats[1]).abs() < 0.05).mean() > 0.95


def test_an_asap_take_that_skips_a_bar_is_left_out_and_named(corpus):
    (curves,) = corpus_curves("asap", corpus("asap"), ["Beethoven/Piano_Sonatas/16-1"]).values()
    assert [len(each) for each in curves] == [648] * 7
    assert "LuoJ03M is left out" in curves[0].remarks[1]


def test_the_thesis_subset_and_its_markings(corpus):
    mazurkas = MazurkaBL(corpus("mazurkabl"))
    listed = pd.read_csv(corpus("mazurkabl") / "derived/thesis_subset.csv")
    subset = mazurkas.thesis_subset()
    assert [[c.name, c.performer, c.year] for c in subset] == listed[
        ["pid", "pianist", "discography_year"]
    ].values.tolist()
    assert [c.doubtful.sum() for c in subset] == listed["n_ibi_under_50ms"].tolist()
    marks = pd.concat(mazurkas.markings(piece, dynamics=True) for piece in THESIS_PIECES)
    assert marks["marking"].value_counts().to_dict() == {"p": 140, "f": 97, "pp": 34, "ff": 29, "mf": 18}


def test_mazurkabls_faults_are_handled_openly(corpus):
    mazurkas = MazurkaBL(corpus("mazurkabl"))
    short = mazurkas.recordings("M07-2")[0]
    assert np.flatnonzero(np.isnan(short.loudness)).tolist() == [360]
    assert "361 beat times and 360 loudness" in short.remarks[0]
    (unknown,) = (each for each in mazurkas.recordings("M17-4") if each.year is None)
    assert (unknown.name, "discography" in unknown.remarks[-1]) == ("pid7992-03", True)
    assert mazurkas.markings("M06-4", dynamics=True)["event"].is_monotonic_increasing
    assert (mazurkas.score_path("M06-1").name, mazurkas.score_path("M06-4")) == ("Mazurka06-1.xml", None)
