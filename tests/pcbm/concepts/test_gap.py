from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from embedstore import Store
from embedstore.errors import InputError
from embedstore.feedback import EmbedstoreWarning
from pcbm.cli import app
from pcbm.concepts.evidence import sample_items
from pcbm.concepts.gap import gap
from pcbm.concepts.mapping import read_mapping
from pcbm.concepts.separation import separation
from tests.helpers import run, run_error, run_json


def has(store, attribute):
    return np.array([attribute in item.metadata["attributes"] for item in store.items("farm")])


@pytest.mark.parametrize("seed", range(10))
def test_separation_matches_scikit_learn_with_ties(seed):
    generator = np.random.default_rng(seed)
    high, low = (generator.normal(shift, 2, generator.integers(5, 60)).round() for shift in (1, 0))
    found = separation(high, low)
    pooled = np.sqrt((len(high) * high.var() + len(low) * low.var()) / (len(high) + len(low) - 2))
    assert found.auroc == pytest.approx(roc_auc_score([1] * len(high) + [0] * len(low), [*high, *low]))
    assert found.standardized_gap == pytest.approx((high.mean() - low.mean()) / pooled)


def test_the_interval_covers_the_true_auroc_about_95_times_in_100():
    generator = np.random.default_rng(0)
    intervals = [separation(generator.normal(1, 1, 50), generator.normal(0, 1, 50)).interval for _ in range(400)]
    assert 0.92 <= np.mean([low <= 0.7602 <= high for low, high in intervals]) <= 0.99  # Φ(1 / √2)


def test_a_cav_is_measured_only_on_items_that_it_never_saw(farm):
    bank = farm.concepts.from_attributes(name="cav")
    data, present = farm.embeddings(), has(farm, "saddle")
    unseen = ~np.isin(data.hashes, bank.details["saddle"]["fitted_on"])
    feature = bank.project(data)[:, bank.index("saddle")]
    (found,) = gap(farm, banks=["cav"], concepts=["saddle"], cards=False).concepts
    assert found.positives + found.negatives == unseen.sum() == len(data) - 200
    assert found.auroc == pytest.approx(roc_auc_score(present[unseen], feature[unseen]), abs=1e-4)
    assert found.gap == pytest.approx(feature[unseen & present].mean() - feature[unseen & ~present].mean(), 1e-4)


def test_fitted_items_stay_out_in_another_dataset_with_their_whole_groups(farm):
    bank = farm.concepts.from_attributes(name="cav", examples=10)
    items = [replace(item, group=item.id[:3], split="train") for item in farm.items()]
    farm.derive("herds", "farm", items)
    seen = {item.group for item in items if item.content_hash in bank.details["wool"]["fitted_on"]}
    result = gap(farm, banks=["cav"], dataset="herds", concepts=["wool"])
    assert result.concepts[0].positives + result.concepts[0].negatives == 900 - 10 * len(seen)
    assert not {hit.id[:3] for hit in result.cards[0].top} & seen


def test_fitted_items_stay_out_when_imported_again_rounded_and_renamed(farm, tmp_path):
    farm.concepts.from_labels(name="cav")
    data = farm.embeddings()
    np.savez(tmp_path / "again.npz", vectors=data.vectors.astype(np.float16), label=[one for (one,) in data.labels])
    farm.ingest(tmp_path / "again.npz", backbone="vectors:farm")
    (found,) = gap(farm, banks=["cav"], dataset="again", concepts=["cow"], cards=False).concepts
    assert found.positives + found.negatives == len(data) - 200


def test_names_match_loosely_or_by_mapping_and_the_rest_is_listed(farm, axis_bank):
    bank = axis_bank({"The_Saddles": 4, "fleece": 5, "livestock": 0, "graas": 3, "odd": 7})
    result = gap(farm, banks=[bank], mapping={"Fleece": ["wool"], "livestock": ["cow", "sheep"], "odd": ["nothing"]})
    matched = {one.name: one.matched for one in result.concepts}
    assert matched == {"The_Saddles": ("saddle",), "fleece": ("wool",), "livestock": ("cow", "sheep")}
    assert result.concepts[2].positives == 600
    assert "nearest is 'grass'" in result.unmatched[0].reason and "'nothing'" in result.unmatched[1].reason


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "concept,label\nfleece,wool\nno,a|b\n"),
        ("m.csv", "fleece,wool\nno,a\nno,b\n"),
        ("m.tsv", "Label\tConcept\nwool\tfleece\na | b\tno\n"),
        ("m.json", '{"fleece": "wool",\n\t"no": ["a", "b"]}'),
        ("m.yaml", "fleece: wool\nno: [a, b]\n"),
    ],
)
def test_mapping_files(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_mapping(tmp_path / name) == {"fleece": ["wool"], "no": ["a", "b"]}


def test_a_list_is_no_mapping(tmp_path):
    (tmp_path / "m.json").write_text('["a"]')
    with pytest.raises(InputError, match="not a mapping"):
        read_mapping(tmp_path / "m.json")


def test_concepts_short_of_items_are_explained_and_the_rest_still_runs(farm, axis_bank):
    items = [
        replace(item, metadata={"attributes": ["air", *item.metadata["attributes"], *["rare"] * (number < 3)]})
        for number, item in enumerate(farm.items())
    ]
    farm.derive("odd", "farm", items)
    result = gap(farm, banks=[axis_bank({"air": 7, "rare": 8, "wool": 5})], dataset="odd")
    assert [one.name for one in result.concepts] == ["wool"]
    assert "no negatives" in result.skipped[0].reason and "3 positives" in result.skipped[1].reason
    assert [card.verdict for card in result.cards] == ["unverified", "unverified", "sound"]


def test_a_bank_that_matches_nothing_warns(farm, axis_bank):
    with pytest.warns(EmbedstoreWarning, match="`mapping`"):
        assert gap(farm, banks=[axis_bank({"sky": 9})]).concepts == []


def test_a_streamed_sample_is_seeded_and_keeps_rare_labels(farm):
    farm.derive("rare", "farm", [replace(item, labels=("ab"[item.id < "0020"],)) for item in farm.items()])
    first, second = (sample_items(farm, "rare", farm.space(), ["train", "test"], 200, 3, keep_rare=True) for _ in "12")
    assert first.ids.tolist() == second.ids.tolist() and 150 < len(first) < 280
    assert first.has_label("b").sum() == 20


def test_the_command(farm, tmp_path):
    farm.concepts.random(60, name="noise")
    files = ["--plot", tmp_path / "gap.svg", "--csv", tmp_path / "gap.csv", "--cards-csv", tmp_path / "cards.csv"]
    result = run_json(app, "gap", "--store", farm.path, "--bank", "real", "--bank", "noise", "--examples", 50, *files)
    real, noise = result["banks"]
    assert real["gap"]["mean"] == pytest.approx(3, abs=0.3) and noise["auroc"]["mean"] == pytest.approx(0.5, abs=0.1)
    assert result["mean_gap"] == pytest.approx(np.mean([one["gap"] for one in result["concepts"]]))
    assert {(one["positives"], one["negatives"]) for one in result["concepts"]} == {(50, 50)}
    assert len((tmp_path / "gap.csv").read_text("utf-8").splitlines()) == 64
    assert "<svg" in (tmp_path / "gap.svg").read_text("utf-8")
    assert "within class" in run(app, "gap", "--store", farm.path, "--bank", "real", "--concept", "wool").stdout
    assert "--bank" in run_error(app, "gap", "--store", farm.path)
    assert ".png or .svg" in run_error(app, "gap", "--store", farm.path, "--plot", "gap.gif")


@pytest.mark.hub
@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_on_voc_cavs_beat_text_and_text_beats_random(data, tmp_path):
    store = Store(tmp_path / "store")
    store.ingest(data / "vectors/voc2007-resnet18.parquet", backbone="timm:resnet18.a1_in1k")
    concepts = store.concepts
    banks = [concepts.from_labels(), concepts.from_text(store.embeddings().classes), concepts.random(100)]
    cav, text, random = gap(store, banks=banks, cards=False).banks
    assert min(cav.standardized_gap.mean, text.standardized_gap.mean) > 2 > random.standardized_gap.mean
    assert cav.auroc.mean >= 0.93 and text.auroc.mean >= 0.86 and abs(random.auroc.mean - 0.5) <= 0.1
