"""Spoken digits with one speaker at 4% of the data and no metadata: is that speaker found without words?

It needs the Free Spoken Digit Dataset's recordings, as the folder `digits` in `$PCBM_PICTURES`. The classifier is
logistic regression on Whisper-tiny's vectors.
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

BACKBONE, RARE = "hf:openai/whisper-tiny", 0.04


def run(settings: Settings) -> Iterator[Result]:
    if "PCBM_PICTURES" not in os.environ:
        yield Result("A rare speaker", "-", "skipped: set PCBM_PICTURES", "-", None)
        return
    warnings.simplefilter("ignore")
    everything = Store(settings.scratch / "digits")
    everything.ingest(Path(os.environ["PCBM_PICTURES"], "digits"), backbone=BACKBONE, test_size=0)
    ids, vectors, shares = everything.embeddings().ids.astype(str), everything.embeddings().vectors, []
    mistakes: list[int] = []
    digits, speakers, _ = np.array([id.split("_") for id in ids]).T
    for seed in range(5 if settings.full else 1):
        generator, rare = np.random.default_rng(seed), speakers == np.unique(speakers)[seed]
        kept = ~rare | (generator.random(len(ids)) < RARE / (1 - RARE) * np.sum(~rare) / rare.sum())
        splits, path = np.where(generator.random(kept.sum()) < 0.25, "val", "train"), settings.scratch / "digits.npz"
        np.savez(path, vectors=vectors[kept], id=ids[kept], label=digits[kept], split=splits)
        store = Store(settings.scratch / f"digits-{seed}")
        store.ingest(path, modality="audio", test_size=0)
        audit = pcbm.audit_model(store, model=save_head(store, store.embeddings()), seed=seed)
        findings, rows = audit.confirmed, audit.tabulate(audit)
        mistakes.append(int(np.sum(np.isin(rows["id"], ids[rare]) & ~np.array(rows["correct"]))))
        shares.append(max((int(np.isin(one.examples, ids[rare]).sum()) for one in findings[:3]), default=0))
    found = sum(share >= 9 for share in shares)
    measured = f"found in {found} of {len(shares)} runs; the speaker's clips among a finding's ten examples: {shares}"
    measured += f"; the mistakes on that speaker's clips: {mistakes}"
    yield Result("A rare speaker", "-", measured, "4 of 5", found >= 0.8 * len(shares))
