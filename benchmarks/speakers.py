"""Spoken digits with one speaker at 4% of the data and no metadata: is that speaker found without words?

It needs the Free Spoken Digit Dataset's recordings, as the folder `digits` in `$PCBM_PICTURES`. The classifiers are
logistic regressions, on Whisper-tiny's vectors and on coarse spectrograms. Each seed has its own rare speaker.
"""

import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import spectrogram

import pcbm
from benchmarks.audit import save_head, write_predictions
from benchmarks.harness import Result, Settings
from benchmarks.suite import fit_head
from embedstore import Store

BACKBONE, RARE = "hf:openai/whisper-tiny", 0.04


def coarse_spectrogram(path: Path) -> np.ndarray:
    """The level of each band in each fifth of a clip."""
    powers = spectrogram(soundfile.read(path)[0], window="hann", nperseg=200, noverlap=120, nfft=256)[2]
    levels = np.log(np.add.reduceat(powers, np.unique(np.geomspace(2, 129, 28).astype(int))[:-1]) + 1e-10)
    return np.concatenate([part.mean(axis=1) for part in np.array_split(levels, 5, axis=1)])


def outcome(audit: pcbm.Audit, rare_ids: np.ndarray) -> tuple[bool, str]:
    """The speaker is found if a finding has nine of that speaker's clips among its ten examples."""
    rows = audit.tabulate(audit)
    wrong, rare = ~np.array(rows["correct"]), np.isin(rows["id"], rare_ids)
    own = next((one for one in audit.findings if np.isin(one.examples, rare_ids).sum() >= 9), None)
    verdict = "missed" if own is None else f"{'confirmed' if own.confirmed else 'a lead'} as number {own.number}"
    return own is not None, f"{verdict} ({wrong[rare].mean():.0%} wrong against {wrong[~rare].mean():.1%})"


def run(settings: Settings) -> Iterator[Result]:
    if "PCBM_PICTURES" not in os.environ:
        yield Result("A rare speaker", "-", "skipped: set PCBM_PICTURES", "-", None)
        return
    warnings.simplefilter("ignore")
    store, root = Store(settings.scratch / "digits"), Path(os.environ["PCBM_PICTURES"], "digits")
    store.ingest(root, dataset="digits", backbone=BACKBONE, test_size=0)
    items, outcomes = store.items("digits"), {"Whisper-tiny": [], "spectrograms": []}
    ids, levels = np.array([one.id for one in items]), np.array([coarse_spectrogram(root / one.id) for one in items])
    digits, speakers, _ = np.array([id.split("_") for id in ids]).T
    for seed in range(5 if settings.full else 1):
        generator, rare, name = np.random.default_rng(seed), speakers == np.unique(speakers)[seed], f"rare-{seed}"
        kept = ~rare | (generator.random(len(ids)) < RARE / (1 - RARE) * np.sum(~rare) / rare.sum())
        splits = np.where(generator.random(len(ids)) < 0.25, "val", "train")
        drawn = [replace(items[at], labels=(str(digits[at]),), split=str(splits[at])) for at in np.flatnonzero(kept)]
        store.derive(name, "digits", drawn, replace=True)
        head = fit_head(levels[kept & (splits == "train")], digits[kept & (splits == "train")])
        scores = dict(zip(np.unique(digits), head.logits(levels[kept].astype("f4")).T, strict=True))
        subjects = {
            "Whisper-tiny": {"model": save_head(store, store.embeddings(name, BACKBONE))},
            "spectrograms": {"predictions": write_predictions(settings.scratch / "scores.csv", ids[kept], scores)},
        }
        for title, subject in subjects.items():
            outcomes[title].append(outcome(pcbm.audit_model(store, dataset=name, seed=seed, **subject), ids[rare]))
    for title, runs in outcomes.items():
        found, verdicts = zip(*runs, strict=True)
        measured = f"found in {sum(found)} of {len(found)} runs: {'; '.join(verdicts)}"
        yield Result(f"A rare speaker, {title}", "-", measured, "4 of 5", sum(found) >= 0.8 * len(found))
