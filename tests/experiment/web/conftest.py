import shutil
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvicorn

from deadpan.experiment.web.app import create_app
from deadpan.experiment.web.roster import Roster
from deadpan.workflows.serve import Overview
from tests.support.studies import edit
from tests.support.web import TASK, short_study


@pytest.fixture(scope="session")
def _short(tmp_path_factory):
    return short_study(tmp_path_factory.mktemp("short"))


@pytest.fixture
def folder(_short, tmp_path):
    return Path(shutil.copytree(_short, tmp_path / "study"))


@pytest.fixture
def online(folder):
    """online(task=..., web=...) edits the study and serves it from a thread. A second call is a restart."""
    running = []

    def stop():
        while running:
            server, thread = running.pop()
            server.should_exit = True
            thread.join()

    def start(task=None, kind="real", **sections):
        stop()
        edit(folder, task=TASK | (task or {}), **sections)
        roster, listener, token = Roster(folder, kind), socket.create_server(("127.0.0.1", 0)), "t" * 20
        app = create_app(roster, token, Overview(roster))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        port = listener.getsockname()[1]
        running.append((server, threading.Thread(target=server.run, args=[[listener]])))
        running[0][1].start()
        return SimpleNamespace(port=port, url=f"http://127.0.0.1:{port}/", roster=roster, token=token)

    yield start
    stop()
