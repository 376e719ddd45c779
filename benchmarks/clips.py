"""Whisper on short clips, against transformers, which pads each to 30 s. In CPU time.

It needs the Free Spoken Digit Dataset's recordings, as the folder `digits` in `$PCBM_PICTURES`.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import transformers
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import Result, Settings, cpu_timed
from embedstore import Store, backbones, media

WHISPER = "openai/whisper-tiny"
PEER = "transformers' encoder"


def padded_vectors(files: list[Path]) -> tuple[float, np.ndarray]:
    """The time that the plain way takes once its model is loaded, and its mean of each clip's real frames."""
    extract = transformers.WhisperFeatureExtractor.from_pretrained(WHISPER)
    encoder = transformers.WhisperModel.from_pretrained(WHISPER).encoder

    @torch.inference_mode()
    def vector(file: Path) -> np.ndarray:
        clip = media.decode(file.read_bytes(), "audio").resampled(extract.sampling_rate)
        states = encoder(**extract(clip.samples, sampling_rate=clip.rate, return_tensors="pt")).last_hidden_state
        return states[0, : round(50 * clip.seconds)].mean(0).numpy()

    return cpu_timed(lambda: np.stack([vector(file) for file in files]))


def accuracy(vectors: np.ndarray, files: list[Path]) -> float:
    """Of a linear probe for the digit, on each speaker in turn, fitted to the others."""
    digits, speakers, _ = np.array([file.stem.split("_") for file in files]).T
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return cross_val_score(probe, vectors, digits, groups=speakers, cv=LeaveOneGroupOut()).mean()


def run(settings: Settings) -> Iterator[Result]:
    if "PCBM_PICTURES" not in os.environ:
        yield Result("Short clips", PEER, "skipped: set PCBM_PICTURES", "-", None)
        return
    files = sorted(Path(os.environ["PCBM_PICTURES"], "digits").glob("*_?.wav" if settings.full else "*_0.wav"))
    manifest, store = settings.scratch / "digits.csv", Store(settings.scratch / "digits")
    manifest.write_text("id,path,label\n" + "".join(f"{file.name},{file},{file.name[0]}\n" for file in files))
    backbone = backbones.load_backbone(f"hf:{WHISPER}", device="cpu")
    ours, _ = cpu_timed(lambda: store.ingest(manifest, backbone=backbone, test_size=0))

    some = np.array([file.stem[-1] in "01" for file in files])  # each costs the peer the same
    fewer = [file for file, chosen in zip(files, some, strict=True) if chosen]
    theirs, padded = padded_vectors(fewer)
    ratio = theirs / len(fewer) / (ours / len(files))
    measured = f"{ratio:.0f}× ({ours:.3g} s, against {theirs:.3g} s for {len(fewer)} of them)"
    yield Result(f"Ingest of {len(files)} spoken digits with Whisper-tiny", PEER, measured, "≥ 10×", ratio >= 10)
    scores = accuracy(store.embeddings().vectors[some], fewer), accuracy(padded, fewer)
    measured = "{:.3f} against {:.3f}".format(*scores)
    yield Result(f"A probe's accuracy on {len(fewer)} of them", PEER, measured, "-", None)
