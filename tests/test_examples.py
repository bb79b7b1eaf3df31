"""Every example in the manual runs, on simulated material under the names that the manual uses."""

import re
import shlex
import shutil
import tomllib
import zipfile
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import soundfile

import deadpan
from deadpan.core.files import write_file
from deadpan.core.seeds import stream
from tests.support import material
from tests.support.studies import cli, edit, sit
from tests.test_docs import ROOT, blocks

FORMULA = "correct ~ condition + (1 | participant)"
PERFORMERS = ["solti", "harnoncourt", "ann", "bob"]
MAZURKAS = ["17-4", "07-1", "30-1", "68-3"]
CONTAINER = '<container><rootfiles><rootfile full-path="score.musicxml"/></rootfiles></container>'
# Options added to keep an example short or off the network, by how the example starts.
ADDED = {
    "compare --corpus": "--data MazurkaBL",
    "model (markings|sequence|fit) --data": "--piece M07-1 --piece M30-1 --piece M68-3",
    "model markings --data": "--setting performer --target loudness --model knn",
    "model sequence --data": "--setting score --target loudness --model best",
    "model dynamics sonata/ scherzo/ finale/ --target": "--model linear",
    "model style": "--features timing --states 2 2 --permutations 20",
    "power": "--runs 20 --no-curves",
}
# It runs until it is stopped; the web tests start it.
NOT_RUN = "serve"


def examples(page):
    """Each is (language, text). A shell example is one `deadpan` command."""
    for language, text in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            yield language, text
        else:
            lines = re.findall(rf"^deadpan (?!{NOT_RUN})(.*)", text.replace("\\\n", " "), re.M)
            yield from ((language, line) for line in lines)


PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if any(examples(page))]


def takes_and_sounds(folder):
    score = material.compose(folder / "piece.musicxml", 8, 0)
    for name in ("take", "ann", "bob", "takes/p01", "takes/p02", "takes/p03"):
        take = material.play(folder / f"{name}.mid", score, name, 0, 240)
        pd.Series(take.onset_s[take.pitch < 60]).sort_values().to_csv(
            folder / f"{name}.txt", header=False, index=False
        )
    for marks in folder.glob("takes/*.txt"):
        marks.unlink()
    (folder / "take.txt").rename(folder / "marks.txt")
    material.sound_of(folder / "take.mid", folder / "take.wav")
    (folder / "recordings").mkdir()
    for name, year, conductor in (("ann", 1979, "solti"), ("bob", 1992, "harnoncourt")):
        sound = material.sound_of(folder / f"{name}.mid", folder / f"Bylsma_{year}.wav")
        (folder / f"{name}.txt").rename(sound.with_suffix(".txt"))
        shutil.copy(sound, folder / "recordings")
        soundfile.write(folder / f"{conductor}.flac", *soundfile.read(sound))
    for name in ("scherzo.mxl", "scores/theme.mxl"):
        (folder / name).parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(folder / name, "w") as packed:
            packed.write(folder / "piece.musicxml", "score.musicxml")
            packed.writestr("META-INF/container.xml", CONTAINER)
    labels = ["file,performer,piece,score,school"]
    for piece in ("sonata", "scherzo", "finale"):
        material.piece_of(folder / piece, 16, PERFORMERS, 0)
        labels += [
            f"{piece}/{name}.mid,{name},{piece},{piece}/{piece}.musicxml,{'xy'[n % 2]}"
            for n, name in enumerate(PERFORMERS)
        ]
    write_file(folder / "labels.csv", "\n".join(labels))


def tables(folder):
    trials = material.trials_of(12, 0)
    trials.to_csv(folder / "trials.csv", index=False)
    higher = trials[["correct_answer", "response"]] == "different"
    coded = higher.replace({True: "sdpl1", False: "Ntrl"}).set_axis(["Stimuli2", "value"], axis=1)
    sheet = coded.assign(participant=trials["participant"], **{"Musical training": trials["group"]})
    sheet.to_excel(folder / "trials.xlsx", index=False)
    raw = trials[["participant"]].assign(
        event="response",
        octave=trials["condition"],
        offset=0,
        pitch_shift=higher["correct_answer"].map({True: "+", False: "-"}),
        key_press=higher["response"].map({True: 38, False: 40}),
        rt_s=1,
    )
    write_file(folder / "raw" / "all.csv", raw.to_csv(index=False))
    write_file(folder / "mapping.toml", blocks(ROOT / "docs/analysts.md", "toml")[0])
    write_file(folder / "my.rules", blocks(ROOT / "docs/rhythm.md", "text")[0])
    shares = stream(0, "rhythms").dirichlet([6, 6, 6], 1500)
    near = [
        np.abs(shares - centre).max(axis=1) < 0.07 for centre in (1 / 3, [0.5, 0.25, 0.25], [0.25, 0.5, 0.25])
    ]
    heard = np.select(near, ["1:1:1", "2:1:1", "1:2:1"], "other")
    rhythms = pd.DataFrame(shares, columns=["ioi_1", "ioi_2", "ioi_3"]).assign(response=heard)
    rhythms.to_csv(folder / "responses.csv", index=False)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    takes_and_sounds(folder)
    tables(folder)
    return folder


@pytest.fixture(scope="session")
def piloted(tmp_path_factory):
    """A study with the conditions page's own manipulation."""
    folder, page = tmp_path_factory.mktemp("piloted"), ROOT / "docs/conditions.md"
    material.study_of(folder, [*"abcd"], 4, PERFORMERS[:3], 2, 0, bpm=300)
    write_file(folder / "lab.py", blocks(page, "python")[0])
    [own] = [tomllib.loads(block) for block in blocks(page, "toml") if "lab.py" in block]
    own["conditions"] = {"unaltered": [], "deadpan-timing": ["deadpan-timing"]} | own["conditions"]
    edit(folder, instrument={"synth": "builtin"}, **own)
    deadpan.build(folder)
    for slot in range(10):
        sit(folder, f"p{slot}", slot, "pilot")
    return folder


def few_mazurkas(source, folder):
    for path in source.glob("*/*"):
        if path.is_file() and any(piece in path.name for piece in MAZURKAS):
            write_file(folder / path.relative_to(source), path.read_bytes())
    for path in source.glob("*.*"):
        shutil.copy(path, folder)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, request, corpus, tmp_path, monkeypatch):
    text = "\n".join(example for _, example in examples(page))
    shutil.copytree(request.getfixturevalue("files"), tmp_path, dirs_exist_ok=True)
    if "my-study" in text and "init my-study" not in text:
        shutil.copytree(request.getfixturevalue("piloted"), tmp_path / "my-study")
    for name in {*re.findall("(?i)mazurkabl", text)} | {*["MazurkaBL"] * ("--corpus" in text)}:
        if page.name in ("corpora.md", "performer-models.md"):  # these name the thesis's pieces
            (tmp_path / name).symlink_to(corpus("mazurkabl"))
        else:
            few_mazurkas(corpus("mazurkabl"), tmp_path / name)
    if "vienna4x22" in text:
        (tmp_path / "vienna4x22").symlink_to(corpus("vienna4x22"))
    if "lme4" in text and not (shutil.which("Rscript") and find_spec("pymer4")):
        pytest.skip("needs R and the lme4 extra")
    if "model style" in text:
        pytest.importorskip("hmmlearn", reason="needs the style extra")
    monkeypatch.chdir(tmp_path)
    names = {"deadpan": deadpan, "frame": pd.read_csv("trials.csv"), "formula": FORMULA}
    names["smaller"] = FORMULA.replace("condition", "1")
    for language, example in examples(page):
        if language == "python":
            exec(example, names)
            continue
        added = " ".join(options for start, options in ADDED.items() if re.match(start, example))
        words = shlex.split(example.split(" > ")[0], comments=True) + added.split()
        result = cli(
            *(path for word in words for path in (sorted(tmp_path.glob(word)) if "/*" in word else [word]))
        )
        assert result.exit_code == 0 and result.output, f"{example}\n{result.output}"
        if page.name == "experimenters.md" and example.startswith("init my-study"):  # "Add your material"
            shutil.copytree(request.getfixturevalue("piloted"), tmp_path / "my-study", dirs_exist_ok=True)
