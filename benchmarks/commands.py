"""Wall time and peak memory of every command and of its Python call, at the usual size and at ten times that.

python benchmarks/commands.py [--seed N] [--only WORD ...] [--no-python]

The material is simulated from the seed. A command's time includes starting Python; a call's begins after its
import. Commands that wait for a person are timed until they are ready, and need Xvfb and PulseAudio.
"""

import argparse
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support import material
from tests.support.lab import headless_lab
from tests.support.studies import edit, start_session

FORMULA = "correct ~ condition * group + (1 | participant) + (1 | excerpt)"
BEST = "--model best --setting score --target tempo", "model='best', setting='score', target='tempo'"
# Each command, with its call. They run in this order, in one folder. {n} is 1 or 10.
JOBS = {
    "--help": None,
    "sdt --hits 80 --misses 20 --false-alarms 10 --correct-rejections 90": "sdt(80, 20, 10, 90)",
    "demo": "demo()",
    "init new --protocol demo": "init('new', 'demo')",
    "check study": "check('study')",
    "build study": "build('study')",
    "simulate study --listeners {listeners}": "simulate('study', {listeners})",
    "status study --simulated": "status('study', kind='simulated')",
    "analyze study --simulated": "analyze('study', simulated=True)",
    "analyze trials.csv": "analyze('trials.csv')",
    "export study --simulated": "export('study', simulated=True)",
    f"fit trials.csv --formula '{FORMULA}'": f"fit('trials.csv', '{FORMULA}')",
    "power study --listeners {listeners} --performers 2 --no-curves": (
        "power('study', {listeners}, performers=2, curves=False)"
    ),
    "suggest study --weight tempo-curve=1": "suggest('study', weights={{'tempo-curve': 1}})",
    "notes a/p0.mid": "notes('a/p0.mid')",
    "align a/p0.mid --score a/a.musicxml": "align('a/p0.mid', 'a/a.musicxml')",
    "transform a/p0.mid --score a/a.musicxml --condition deadpan-timing -o out.mid": (
        "transform('a/p0.mid', 'a/a.musicxml', 'deadpan-timing', output='out.mid')"
    ),
    "render a/p0.mid -o sounds": "render(['a/p0.mid'], 'sounds')",
    "loudness take.wav --measure sone": "loudness('take.wav', measure='sone')",
    "compare a --score a/a.musicxml": "compare(deadpan.performance_curves(['a'], score='a/a.musicxml'), 'out')",
    "rhythm my.rules -o rhythm": "rhythm('my.rules', output='rhythm')",
    f"model sequence corpus {BEST[0]}": f"model_sequence('corpus', {BEST[1]}, output='sequence')",
    f"model markings corpus --markings marks.csv {BEST[0]}": (
        f"model_markings('corpus', markings='marks.csv', {BEST[1]}, output='markings')"
    ),
    "model fit corpus --setting performer --performer p0 --target tempo -o p0.npz": (
        "model_fit('corpus', setting='performer', performer='p0', target='tempo', output='p0.npz')"
    ),
    "model apply p0.npz a/p0.mid --score a/a.musicxml": "model_apply('p0.npz', ['a/p0.mid'], score='a/a.musicxml')",
    "model dynamics a b c d --model best": "model_dynamics(deadpan.load_repertoire([*'abcd']), models=['best'])",
    "model style labels.csv -o style": "model_style('labels.csv', output='style')",
    "relabel study {session} p2": "relabel('study', '{session}', 'p2')",
    "withdraw study p2 --yes": "withdraw('study', 'p2')",
}
ONE_SIZE = ("--help", "sdt", "demo", "init")
CALL = """import time, deadpan
deadpan.{name}
start = time.perf_counter()
deadpan.{call}
print(time.perf_counter() - start)"""


def make(folder, n, seed):
    """Ten times the performers in the study, the listeners, and the bars in each piece that is modelled."""
    names = [f"p{number}" for number in range(20)]
    material.study_of(folder / "study", [*"abcdef"], 8, names[: 2 * n], 3, seed)
    material.study_of(folder / "corpus", [*"abcd"], 32 * n, names[:6], 1, seed)
    for piece in "abcd":
        material.piece_of(folder / piece, 32 * n, names[:8], seed)
    material.sound_of(folder / "a" / "p0.mid", folder / "take.wav")
    material.trials_of(26 * n, seed).to_csv(folder / "trials.csv", index=False)
    (folder / "my.rules").write_text(
        f"axiom: {'AB' * 20 * n}\ngenerations: 1\nA = forward 0.5\nB = turn random"
    )
    marks = [f"{p},{bar},{('p', 'a tempo', 'f')[bar % 3]}" for p in "abcd" for bar in range(1, 32 * n, 4)]
    (folder / "marks.csv").write_text("\n".join(["piece,bar,marking", *marks]))
    labels = [f"{p}/p{k}.mid,p{k},{p},{p}/{p}.musicxml,{'xy'[k % 2]}" for p in "abcd" for k in range(8)]
    (folder / "labels.csv").write_text("\n".join(["file,performer,piece,score,school", *labels]))


@contextmanager
def measured(process, found):
    """Appends the seconds that the block takes, and the most MB that the process and its workers hold."""
    start, peak, done = time.perf_counter(), [0], threading.Event()

    def watch():
        while not done.wait(0.01 if time.perf_counter() < start + 1 else 0.1):
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak.append(sum(one.memory_info().rss for one in [parent, *parent.children(recursive=True)]))

    threading.Thread(target=watch, daemon=True).start()
    yield
    done.set()
    found += [time.perf_counter() - start, max(peak) / 1e6]


def run(folder, *arguments):
    pipes, found = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}, []
    process = subprocess.Popen([sys.executable, *arguments], cwd=folder, **pipes)
    with measured(process, found):
        output, errors = process.communicate()
    if process.returncode:
        sys.exit(f"{arguments} failed:\n{output}{errors}")
    return found, output


def finishing(folder, n, command, call):
    """The command's seconds and MB, or those of the call if there is one."""
    values = {"listeners": 26 * n}
    if command.startswith("relabel"):
        values["session"] = start_session(folder / "study").journal.header.session
    if not call:
        return run(folder, "-m", "deadpan", *shlex.split(command.format(**values)))[0]
    found, output = run(folder, "-c", CALL.format(name=call.split("(")[0], call=call.format(**values)))
    return [float(output.split()[-1]), found[1]]


def waiting(folder):
    """The commands that wait for a person, until they do."""
    study = folder / "study"
    with headless_lab() as lab, socket.create_server(("127.0.0.1", 0)) as keyboard:
        port = f"127.0.0.1:{keyboard.getsockname()[1]}"
        for arguments, ready in [
            (["doctor", study, "--station", "A"], lambda: lab.see(".")),
            (["run", study, "--participant", "p3"], lambda: lab.see("Do you agree")),
            (["serve", study, "--port", 0], lambda: lab.program.stdout.readline()),
            (["record", study, "--performer", "new", "--bpm", 100, "--connect", port], keyboard.accept),
            (["calibrate", study], lambda: lab.see(".")),
        ]:
            if arguments[0] == "calibrate":  # last, as a study with a level cannot run until it is calibrated
                edit(study, lab={"level_db_spl": 65})
            with measured(lab.deadpan(*arguments), found := []):
                ready()
            lab.program.kill()
            lab.program.wait()
            yield arguments[0], found


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only", nargs="+", help="Commands that begin so. Later ones need build and simulate."
    )
    parser.add_argument("--no-python", action="store_true")
    options = parser.parse_args()
    print("| Command | Usual: s | MB | Call: s | MB | Ten times: s | MB | Call: s | MB |")
    with tempfile.TemporaryDirectory() as scratch:
        folders = {}
        for n in (1, 10):
            make(folder := Path(scratch, str(n)), n, options.seed)
            folders[n, False], folders[n, True] = folder, shutil.copytree(folder, f"{folder}-python")
        for command, call in JOBS.items():
            if options.only and not command.startswith(tuple(options.only)):
                continue
            cells = []
            for (n, python), folder in folders.items():
                skip = (python and (options.no_python or not call)) or (
                    n > 1 and command.startswith(ONE_SIZE)
                )
                found = None if skip else finishing(Path(folder), n, command, call if python else None)
                cells.append(f"{found[0]:.2f} | {found[1]:.0f}" if found else " | ")
            print(f"| `{command.split(' --')[0] or command}` | {' | '.join(cells)} |", flush=True)
        if not options.only or "run" in options.only:
            for (name, usual), (_, large) in zip(
                list(waiting(folders[1, False])), waiting(folders[10, False]), strict=True
            ):
                print(
                    f"| `{name}` | {usual[0]:.2f} | {usual[1]:.0f} | | | {large[0]:.2f} | {large[1]:.0f} | | |"
                )


if __name__ == "__main__":
    main()
