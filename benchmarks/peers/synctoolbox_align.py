"""synctoolbox's score-to-audio pipeline, run in its own environment: NOTES.csv AUDIO; prints JSON."""

import json
import sys
import time

import librosa
import numpy as np
import pandas as pd
from synctoolbox.dtw.mrmsdtw import sync_via_mrmsdtw
from synctoolbox.dtw.utils import make_path_strictly_monotonic
from synctoolbox.feature.chroma import pitch_to_chroma, quantize_chroma
from synctoolbox.feature.csv_tools import df_to_pitch_features, df_to_pitch_onset_features
from synctoolbox.feature.dlnco import pitch_onset_features_to_DLNCO
from synctoolbox.feature.pitch import audio_to_pitch_features
from synctoolbox.feature.pitch_onset import audio_to_pitch_onset_features
from synctoolbox.feature.utils import estimate_tuning


def features(pitch, onsets):
    chroma = quantize_chroma(pitch_to_chroma(pitch))
    return chroma, pitch_onset_features_to_DLNCO(onsets, chroma.shape[1])


def align(notes, audio):
    tuning = estimate_tuning(audio, 22050)
    heard = features(
        audio_to_pitch_features(audio, tuning_offset=tuning),
        audio_to_pitch_onset_features(audio, tuning_offset=tuning),
    )
    written = features(df_to_pitch_features(notes, feature_rate=50), df_to_pitch_onset_features(notes))
    path = sync_via_mrmsdtw(
        f_chroma1=heard[0],
        f_onset1=heard[1],
        f_chroma2=written[0],
        f_onset2=written[1],
        input_feature_rate=50,
        step_weights=np.array([1.5, 1.5, 2.0]),
        threshold_rec=10**6,
    )
    path = make_path_strictly_monotonic(path) / 50
    return np.interp(notes["start"], path[1], path[0])


notes = pd.read_csv(sys.argv[1]).assign(velocity=1.0, instrument="piano")
audio = librosa.load(sys.argv[2], sr=22050)[0]
align(notes[notes["start"] < 4].copy(), audio[: 5 * 22050])  # compiling is not timed
wall, cpu = time.perf_counter(), time.process_time()
times = align(notes, audio).tolist()
print()  # the library leaves a line of dots unfinished
print(json.dumps({"times": times, "wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}))
