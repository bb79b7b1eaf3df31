"""What is past a limit is refused by name, in a process with little memory and time to spare."""

import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import soundfile

from deadpan.core import limits
from deadpan.music.smf import file_bytes
from tests.support.scores import BACK, musicxml, note
from tests.support.studies import edit
from tests.support.workbooks import ods

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

# Each command gets 400 MB beyond what the libraries take, and 20 s of processor time.
CAPPED = """
import json, os, resource, sys
import partitura, psutil
import deadpan.workflows.compare, deadpan.workflows.fit, deadpan.workflows.readiness, deadpan.workflows.rhythm
from deadpan.cli.main import main

for command in json.load(sys.stdin):
    if not os.fork():
        os.dup2(1, 2)
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 400 * 10**6,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        try:
            main(command)
        except SystemExit as stop:
            os._exit(stop.code)  # unloading the libraries takes longer than the command
    print(f"\\0{os.waitstatus_to_exitcode(os.wait()[1])}\\0", end="", flush=True)
"""


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def hollow(name, megabytes):
    """A file of that size, which takes no room on the disk."""
    with Path(name).open("wb") as file:
        file.truncate(megabytes * 10**6)
    return name


def archive(name, megabytes):
    with (
        zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped,
        zipped.open("content.xml", "w") as member,
    ):
        for _ in range(megabytes):
            member.write(bytes(10**6))
    return name


def stray_cell(name, place):
    book = openpyxl.Workbook()
    book.active.append(["y", "g"])
    book.active[place] = 1
    book.save(name)
    return name


def midi(name, count, apart_s):
    ticks = np.arange(2 * count) * round(apart_s * 50)
    rows = np.column_stack(np.broadcast_arrays(ticks, 0x90, 60, np.resize([64, 0], 2 * count)))
    return written(name, file_bytes(rows, 100))


def sound(name, seconds):
    soundfile.write(buffer := io.BytesIO(), np.full(seconds, 0.1), 1, format="WAV")
    return written(name, buffer.getvalue())


def own_study(name, takes, suffix=".mid", **sections):
    Path(name).mkdir()
    musicxml(Path(name, "scores/x.musicxml"), [note("C"), note("D")])
    for performer, take in takes:
        Path(name, f"{performer}_{take}{suffix}").touch()
    written(f"{name}/study.toml", "")
    excerpts = {"x": {"takes": "{performer}_{take}" + suffix}}
    edit(Path(name), instrument={"synth": "builtin"}, excerpts=excerpts, **sections)
    return name


def cases():
    def fit(table, formula="y ~ (1 | g)"):
        return ["fit", table, "--formula", formula]

    def rhythm(name, text):
        return ["rhythm", written(name, text), "-o", "out"]

    def score(name, bar):
        return ["notes", str(musicxml(Path(name), [bar]))]

    four, plain = [(who, take) for who in "ab" for take in "12"], written("t.csv", "y,g\n0,a\n1,b\n")
    forty = [(who, take) for who in range(20) for take in "12"]
    conditions = {f"c{n}": [] for n in range(1300)}
    Path(own_study("settings", four), "study.toml").write_text("#" * 2 * 10**6)
    Path(own_study("journal", four), "data").mkdir()
    hollow("journal/data/p1.jsonl", 5000)
    own_study("audio", four, ".wav", conditions={"unaltered": []})
    for path in Path("audio").glob("*.wav"):
        sound(path, 3601)
    grow = "axiom: A\ngenerations: 100\nA = forward 1\nA -> AAAA\n"
    return [
        (["check", "settings"], "study.toml runs to 2 MB"),
        (["check", own_study("long", four, conditions=conditions, task={"repetitions": 9})], "23,400 trials"),
        (["check", own_study("many", forty, conditions=conditions)], "52,000 stimuli"),
        (
            ["check", own_study("abx", [(w, t) for w in "ab" for t in range(101)], task={"paradigm": "abx"})],
            "2,060,602 ways to fill",
        ),
        (["check", "audio"], "a_1.wav runs to 3,601 s"),
        (["analyze", "journal"], "p1.jsonl runs to 5,000 MB"),
        (["notes", hollow("a.mid", 5000)], "a.mid runs to 5,000 MB"),
        (["notes", midi("b.mid", 2, 10**6)], "b.mid runs to 1,500,000 s"),
        (["render", midi("c.mid", 2, 4000), "-o", "out", "--synth", "builtin"], "c.mid runs to 6,000 s"),
        (["align", midi("d.mid", 30_001, 0.1), "--score", "d.mid"], "30,001 notes"),
        (["notes", hollow("a.musicxml", 5000)], "a.musicxml runs to 5,000 MB"),
        (["notes", hollow("a.match", 5000)], "a.match runs to 5,000 MB"),
        (["notes", archive("a.mxl", 501)], "Unpacked, a.mxl runs to 501 MB"),
        (
            score("b.xml", note("C") * 9 + BACK.replace("/>", ' times="99999"/>')),
            "b.xml runs to 899,991 notes",
        ),
        (score("c.xml", note("C", quarters=10**9)), "c.xml runs to 1,000,000,000 quarter notes"),
        (["loudness", sound("a.wav", 10**5)], "a.wav runs to 100,000 s"),
        (["compare", hollow("a.txt", 5000), hollow("b.txt", 5000)], "a.txt runs to 5,000 MB"),
        (fit(hollow("a.csv", 5000)), "a.csv runs to 5,000 MB"),
        (fit(written("b.csv", "y," * 6000)), "b.csv runs to 6,001 columns"),
        (fit(written("c.csv", "y," * 3999 + "\n" * 10**6)), "c.csv runs to 4,000,000,000 cells"),
        (fit(written("a.json", json.dumps([{n % 4000: 1} for n in range(10**5)]))), "400,000,000 cells"),
        (fit(written("b.json", "[" * 10**6)), "b.json cannot be read"),
        (fit(written("a.xlsx", Path("a.mxl").read_bytes())), "Unpacked, a.xlsx runs to 501 MB"),
        (fit(stray_cell("b.xlsx", "ALL1000000")), "b.xlsx runs to 1,000,000,000 cells"),
        (
            fit(ods("a.ods", (1, "y", "g"), (999_998, 1000), (1, 999, "x"))),
            "a.ods runs to 1,000,000,000 cells",
        ),
        (fit(plain, "y ~ " + "g + " * 2000 + "1"), "longer than 5000 characters"),
        (fit(plain, "y ~ " + "(" * 2000 + "g" + ")" * 2000), "more than 200 terms or brackets"),
        (fit(plain, "y ~ " + "*".join("abcdefghijklmnopqrstuvw")), "more than 2000 terms"),
        (rhythm("a.rules", "#" * 30_000), "a.rules runs to 30,000 bytes"),
        (rhythm("b.rules", grow), "past 1,000,000 symbols"),
        (rhythm("c.rules", grow + "A -> A"), "past 1,000,000 symbols"),
    ]


def test_each_limit_is_kept_quickly_and_in_little_memory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands, messages = zip(*cases(), strict=True)
    run = subprocess.run(
        [sys.executable, "-c", CAPPED], input=json.dumps(commands), capture_output=True, text=True, check=True
    )
    parts = run.stdout.split("\0")
    outcomes = zip(messages, parts[:-1:2], parts[1::2], strict=True)
    assert [
        (want, said, status) for want, said, status in outcomes if want not in said or status != "2"
    ] == []


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[1] / "docs/limitations.md").read_text(encoding="utf-8")
    stated = set(re.findall(r"\d+(?:,\d{3})*", page))
    for name, value in vars(limits).items():
        if name.isupper():
            assert f"{value // 3600 if name.endswith('_S') else value:,}" in stated, name
