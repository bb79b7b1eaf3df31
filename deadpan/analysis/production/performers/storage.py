"""A fitted model in a file: a zip of plain arrays and one JSON header, so that loading it runs no code."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from deadpan.analysis.production.networks import FeedForward
from deadpan.analysis.production.performers.best import Forecaster
from deadpan.analysis.production.performers.data import Notes, Piece, Take
from deadpan.analysis.production.targets import TARGETS
from deadpan.analysis.production.training import Trained
from deadpan.core.errors import DeadpanError
from deadpan.core.files import atomic

# Raise it whenever the kernels or the features change, as the weights are in their order.
FORMAT = 2


def save_forecaster(model: Forecaster, path: Path) -> None:
    arrays: dict[str, Any] = {}

    def put(array: Any) -> str:
        arrays[name := str(len(arrays))] = array
        return name

    pieces = {take.piece.name: take.piece for take in model.takes}
    header = {
        "format": FORMAT,
        "model": {name: getattr(model, name) for name in ("setting", "target", "bar", "calibration")},
        "pull": model.pull,
        "kernel_weights": put(model.kernel_weights),
        "members": [
            {
                "weights": {name: put(array) for name, array in member.weights.items()},
                "scaling": [put(member.centre), put(member.spread)],
            }
            for member in model.members
        ],
        "pieces": {
            name: {
                "bars": [put(piece.beat), put(piece.beats_in_bar)],
                "markings": piece.markings.to_dict("list"),
                "notes": piece.notes and [put(array) for array in vars(piece.notes).values()],
            }
            for name, piece in pieces.items()
        },
        "takes": [
            [t.piece.name, t.performer, t.name, [put(t.values[target]) for target in TARGETS], t.scale]
            for t in model.takes
        ],
    }
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, header=json.dumps(header), **arrays)


def _unpack(header: dict[str, Any], stored: Any) -> Forecaster:
    def get(names: list[str]) -> list[Any]:
        return [stored[name] for name in names]

    pieces, members = {}, []
    for name, piece in header["pieces"].items():
        beat, beats_in_bar = get(piece["bars"])
        markings = pd.DataFrame(piece["markings"]).astype({"event": int, "marking": str, "kind": str})
        pieces[name] = Piece(
            name, beat, beats_in_bar, markings, piece["notes"] and Notes(*get(piece["notes"]))
        )
    for member in header["members"]:
        weights = {name: stored[key] for name, key in member["weights"].items()}
        members.append(Trained(FeedForward((len(weights["out"]),)), weights, *get(member["scaling"])))
    takes = tuple(
        Take(pieces[piece], performer, name, dict(zip(TARGETS, get(values), strict=True)), scale)
        for piece, performer, name, values, scale in header["takes"]
    )
    return Forecaster(
        **header["model"],
        takes=takes,
        pull=header["pull"],
        kernel_weights=stored[header["kernel_weights"]],
        members=tuple(members),
    )


def load_forecaster(path: Path) -> Forecaster:
    try:
        with np.load(path, allow_pickle=False) as stored:
            header = json.loads(str(stored["header"]))
            if header["format"] > FORMAT:
                raise DeadpanError(f"{path} was saved by a later version of deadpan. Upgrade to use it.")
            if header["format"] < FORMAT:
                raise DeadpanError(f"{path} was saved by an earlier version of deadpan. Fit the model again.")
            return _unpack(header, stored)
    except ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile:
        raise DeadpanError(f"{path} is not a model written by `deadpan model fit`, or is damaged.") from None
