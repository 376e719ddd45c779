"""Spoken digits with one speaker at 4% of the data and no metadata: is that speaker found without words?

It needs the Free Spoken Digit Dataset's recordings, as the folder `digits` in `$PCBM_PICTURES`. The classifier is
logistic regression on wav2vec2's vectors.
"""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import pcbm
from benchmarks.audit import save_head
from benchmarks.harness import Result, Settings
from embedstore import Store

BACKBONE, RARE = "hf:facebook/wav2vec2-base-960h", 0.04


def run(settings: Settings) -> Iterator[Result]:
    if "PCBM_PICTURES" not in os.environ:
        yield Result("A rare speaker", "-", "skipped: set PCBM_PICTURES", "-", None)
        return
    warnings.simplefilter("ignore")
    everything = Store(settings.scratch / "digits")
    everything.ingest(Path(os.environ["PCBM_PICTURES"], "digits"), backbone=BACKBONE, test_size=0)
    ids, vectors, shares = everything.embeddings().ids.astype(str), everything.embeddings().vectors, []
    digits, speakers, _ = np.array([id.split("_") for id in ids]).T
    for seed in range(5 if settings.full else 1):
        generator, rare = np.random.default_rng(seed), speakers == np.unique(speakers)[seed]
        kept = ~rare | (generator.random(len(ids)) < RARE / (1 - RARE) * np.sum(~rare) / rare.sum())
        splits, path = np.where(generator.random(kept.sum()) < 0.25, "val", "train"), settings.scratch / "digits.npz"
        np.savez(path, vectors=vectors[kept], id=ids[kept], label=digits[kept], split=splits)
        store = Store(settings.scratch / f"digits-{seed}")
        store.ingest(path, modality="audio", test_size=0)
        findings = pcbm.audit_model(store, model=save_head(store, store.embeddings()), seed=seed).confirmed
        shares.append(max((int(np.isin(one.examples, ids[rare]).sum()) for one in findings[:3]), default=0))
    found = sum(share >= 9 for share in shares)
    measured = f"found in {found} of {len(shares)} runs; the speaker's clips among a finding's ten examples: {shares}"
    yield Result("A rare speaker", "-", measured, "4 of 5", found >= 0.8 * len(shares))
