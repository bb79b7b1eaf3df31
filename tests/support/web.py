"""A study of short sounds, a real `deadpan serve` on loopback, and scripted listeners."""

import asyncio
import itertools
import json
import random
import secrets
import subprocess
import sys
import time
from collections import defaultdict

import aiohttp
import tomlkit

import deadpan
from deadpan.core.files import write_file
from deadpan.core.seeds import stream
from deadpan.music.audio import wav_bytes
from deadpan.study.data_folder import read_journals
from deadpan.study.folder import Study
from deadpan.study.recruits import read_recruits

TASK = {"gap_s": 0.1, "training_trials": 1, "questionnaire": False}


def short_study(folder, excerpts=("rise",), **sections):
    """Stereo noises of about 0.2 s, each different, stand for the takes."""
    conditions, names = ["unaltered", "altered"], [*excerpts, "turn"]
    for take in itertools.product(["annabel", "bertram"], names, "12", conditions):
        rng = stream(0, *take)
        noise = rng.normal(0, 0.05, (rng.integers(8000, 11000), 2)).astype("float32")
        write_file(folder / "takes" / f"{'_'.join(take)}.wav", wav_bytes(noise, 48000))
    spec = {
        "simulated_performers": True,
        "excerpts": {
            name: {"takes": "takes/{performer}_{excerpt}_{take}_{condition}.wav", "training": name == "turn"}
            for name in names
        },
        "conditions": {name: [] for name in conditions},
        "task": TASK,
    }
    write_file(folder / "study.toml", tomlkit.dumps(spec | sections))
    deadpan.build(folder)
    return folder


def journals(folder):
    return sorted(read_journals(Study.open(folder), "real"), key=lambda journal: journal.header.started)


class Server:
    """Comes back on the same port after a kill."""

    def __init__(self, folder):
        self.folder, self.port = folder, 0

    def __enter__(self):
        command = [sys.executable, "-m", "deadpan", "serve", self.folder, "--port", str(self.port), "--json"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        links = json.loads("".join(self.process.stdout.readline() for _ in range(4)))
        self.url, self.experimenter = links["listeners"], links["experimenter"]
        self.port = int(self.url.rstrip("/").rpartition(":")[2])
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def kill_and_restart(self):
        self.__exit__()
        self.__enter__()


class Crowd:
    """Simulated listeners who make the page's requests, and send one answer in ten twice."""

    def __init__(self, server, think_s):
        self.server, self.think_s = server, think_s
        self.given, self.latency_s, self.retries = defaultdict(dict), defaultdict(list), 0
        self.present = self.present_at_kill = 0

    async def _request(self, client, name, path, body=None):
        while True:
            start = time.perf_counter()
            try:
                async with client.request("POST" if body else "GET", f"api/{path}", json=body) as reply:
                    content = await reply.read()
                assert reply.status == 200, (path, reply.status, content)
                self.latency_s[name].append(time.perf_counter() - start)
                return json.loads(content) if body else content
            except aiohttp.ClientError:
                self.retries += 1
                await asyncio.sleep(random.uniform(1, 3) * self.think_s)

    async def _listen(self, name, everyone_here):
        rng, headers = random.Random(name), {"Authorization": f"Bearer {secrets.token_hex(16)}"}
        headers["X-Tab"] = secrets.token_hex(16)
        async with aiohttp.ClientSession(self.server.url, headers=headers) as client:
            step = await self._request(client, "join", "join", {"recruitment_id": name})
            self.present += 1
            await everyone_here.wait()
            while step["kind"] != "end":
                if step["kind"] == "listening":
                    assert (await self._request(client, "audio", f"audio/{step['index']}"))[:4] == b"fLaC"
                    step = await self._request(client, "play", "act", {"turn": step["turn"], "do": "play"})
                    await asyncio.sleep(step["spans_s"][-1][1])
                await asyncio.sleep(rt_s := rng.uniform(0.5, 1.5) * self.think_s)
                value = rng.choice([o["value"] for o in step["options"] if o["value"] != "decline"])
                self.given[name][step["index"]] = value, rt_s
                answer = {"turn": step["turn"], "do": "answer", "value": value, "rt_s": rt_s}
                copies = range(1 + (rng.random() < 0.1))
                step, *_ = await asyncio.gather(
                    *(self._request(client, "answer", "act", answer) for _ in copies)
                )
            self.present -= 1

    async def _kill(self, after_answers):
        while sum(map(len, self.given.values())) < after_answers:
            await asyncio.sleep(0.01)
        self.present_at_kill = self.present
        await asyncio.to_thread(self.server.kill_and_restart)

    def run(self, listeners, kill_after_answers, limit_s):
        async def everyone():
            async with asyncio.timeout(limit_s):
                here = asyncio.Barrier(listeners)
                sessions = (self._listen(f"crowd{n}", here) for n in range(listeners))
                await asyncio.gather(self._kill(kill_after_answers), *sessions)

        asyncio.run(everyone())

    def audit(self):
        """What the listeners gave, against what is on the disk."""
        folder = self.server.folder
        names = {recruit.session: recruit.recruitment_id for recruit in read_recruits(Study.open(folder))}
        found = journals(folder)
        stored = [
            (names[journal.header.session], event.step, event.value, event.rt_s)
            for journal in found
            for event in journal.events
            if event.event == "answer"
        ]
        given = {(name, step, *answer) for name, own in self.given.items() for step, answer in own.items()}
        return {
            "sessions": len(found),
            "finished": sum(journal.state == "finished" for journal in found),
            "slots": len({journal.header.slot for journal in found}),
            "answers": len(given),
            "lost": len(given - set(stored)),
            "doubled": len(stored) - len(given & set(stored)),
        }
