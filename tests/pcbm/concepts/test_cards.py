from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from embedstore import Store
from embedstore.core.bank import ConceptBank
from pcbm.cli import app
from pcbm.concepts.cards import concept_cards
from pcbm.concepts.evidence import Evidence
from pcbm.concepts.verification import SavedMarks
from pcbm.subjects.models import load_model
from tests.helpers import run_error, run_json


def test_a_concept_that_only_mirrors_a_class_fails_and_a_real_one_does_not(farm, axis_bank):
    mirror, real = concept_cards(Evidence(farm), axis_bank({"saddle": 1, "wool": 5}))
    assert mirror.auroc > 0.75  # which alone would pass it
    assert mirror.verdict == "fails" and "mirrors the class 'horse'" in mirror.summary
    assert real.verdict == "sound" and real.within_class.auroc > 0.95
    horses = farm.embeddings(label="horse")
    saddled = ["saddle" in item.metadata["attributes"] for item in farm.items(label="horse")]
    assert mirror.within_class.by_class["horse"] == pytest.approx(roc_auc_score(saddled, horses.vectors[:, 1]))


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_on_voc_a_planted_person_that_is_really_a_horse_is_flagged(data, tmp_path):
    store = Store(tmp_path / "store")
    store.ingest(data / "vectors/voc2007-resnet18.parquet", backbone="timm:resnet18.a1_in1k")
    kept = [item for item in store.items() if set(item.labels) - {"person"} in ({"horse"}, {"car"}, {"cat"}, {"bird"})]
    items = [
        replace(
            item, labels=tuple(set(item.labels) - {"person"}), metadata={"attributes": [*{"person"} & {*item.labels}]}
        )
        for item in kept
    ]
    cavs = store.concepts.from_labels()
    store.derive("four", None, items)
    planted = replace(cavs.select(["horse"]), names=("person",), details={})
    evidence = Evidence(store, "four")
    (mirror,), (real,) = concept_cards(evidence, planted), concept_cards(evidence, cavs, ["person"])
    assert (
        mirror.auroc > 0.7 and mirror.verdict in ("fails", "doubtful") and "mirrors the class 'horse'" in mirror.summary
    )
    assert real.verdict == "sound"


def test_a_concept_that_nothing_labels_still_gets_a_useful_card(farm, axis_bank):
    data = farm.embeddings()
    horse = data.vectors[data.has_label("horse")].mean(axis=0) - data.vectors.mean(axis=0)
    bank = ConceptBank.merge([axis_bank({"sky": 9}), ConceptBank("b", ("mane",), [horse], [0], data.space)])
    sky, mane = concept_cards(Evidence(farm), bank, items=3)
    assert sky.verdict == "unverified" and "No label or attribute" in sky.summary and sky.auroc is None
    order = data.ids[np.argsort(data.vectors[:, 9])].tolist()
    assert [hit.id for hit in sky.top] == order[:-4:-1] and [hit.id for hit in sky.bottom] == order[:3]
    assert mane.verdict == "fails" and "mirrors the class 'horse'" in mane.summary
    assert mane.follows.auroc == pytest.approx(roc_auc_score(data.has_label("horse"), data.vectors @ horse), abs=1e-4)
    expected = np.corrcoef(data.vectors[:, 9], data.vectors @ horse)[0, 1]
    assert sky.neighbours[0].correlation == pytest.approx(expected, abs=1e-4)


def test_cavs_from_one_class_fail_and_cavs_from_noise_are_unstable(farm):
    ids = {label: [item.id for item in farm.items(split="train", label=label)] for label in ("cow", "horse")}
    marked = {"mane": (ids["horse"][:40], ids["cow"][:40]), "luck": (ids["cow"][:20], ids["cow"][20:40])}
    with pytest.warns(match="Fewer|AUROC"):
        bank = farm.concepts.from_items(marked)
    mane, luck = concept_cards(Evidence(farm), bank)
    assert mane.verdict == "fails" and mane.examples_class == "horse" and mane.stability > 0.8
    assert luck.stability < 0.5 and "stability" in [one.check for one in luck.findings if one.verdict == "doubtful"]


def test_duplicates_and_class_names(farm, axis_bank):
    bank, evidence = axis_bank({"wool": 5, "fleece": 5, "Horses": 1, "cow bell": 8}), Evidence(farm)
    wool, fleece, horses, bell = concept_cards(evidence, bank, explaining=True)
    assert wool.verdict == "sound" and wool.duplicates == ["fleece"]  # its labels outrank that
    assert fleece.verdict == "doubtful" and "Keep one of them" in fleece.summary
    assert horses.verdict == "fails" and "class 'horse' itself" in horses.summary
    assert bell.verdict == "doubtful" and bell.class_name.label == "cow"
    assert concept_cards(evidence, bank, ["Horses"])[0].verdict == "sound"
    (alone,) = concept_cards(evidence, bank, ["wool"])
    assert (alone.findings, alone.top) == (wool.findings, wool.top)


def test_stored_class_names_are_compared_as_text(farm, axis_bank):
    farm.concepts.save(axis_bank({"horse": 9, "cow": 10}, "names"))
    (card,) = concept_cards(Evidence(farm), axis_bank({"pony": 9}))
    assert card.class_text.name == "horse" and "name of the class 'horse'" in card.summary


def test_an_attribute_of_several_classes_is_sound_and_that_of_one_only_mirrors_it(farm, axis_bank, tmp_path):
    (tmp_path / "table.csv").write_text("class,hoofed,mane\ncow,1,0\nhorse,1,1\nsheep,0,0\n")
    bank = axis_bank({"hoofed": 2, "mane": 1})
    bank = replace(bank, vectors=bank.vectors * [[-1], [1]])
    hoofed, mane = concept_cards(Evidence(farm, attributes=tmp_path / "table.csv"), bank)
    assert hoofed.auroc > 0.95 and hoofed.within_class is None and hoofed.verdict == "sound"
    assert hoofed.spans == ("cow", "horse")
    assert mane.verdict == "fails" and mane.same_as_class == "horse"


def test_train_leaves_out_what_fails_and_asks_no_test_item(farm, axis_bank):
    farm.concepts.save(axis_bank({"saddle": 1, "wool": 5, "cows": 0, "sky": 9}))
    # Were these test items heard, wool would be present wherever its feature is low.
    items = [
        item
        if number < 300
        else replace(item, split="test", metadata={"attributes": [*{"wool"} - {*item.metadata["attributes"]}]})
        for number, item in enumerate(farm.items())
    ]
    farm.derive("poisoned", "farm", items)
    assert concept_cards(Evidence(farm, "poisoned"), farm.concepts.get("planted"), ["wool"])[0].verdict == "fails"
    common = "train", "--store", farm.path, "--nec", 2, "--drop-failing"
    assert "wool" not in run_json(app, *common, "--dataset", "poisoned", "--bank", "planted")["failing"]
    result = run_json(app, *common, "--dataset", "farm", "--bank", "planted")
    model = load_model(farm, result["model"])
    assert tuple(result["failing"]) == model.lineage_.left_out == ("saddle", "cows")
    assert model.bank.names == ("wool", "sky")
    farm.concepts.random(3, name="noise")
    assert "Every concept" in run_error(app, *common, "--dataset", "farm", "--bank", "noise")


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_a_concept_within_one_class_does_not_mirror_it(farm):
    horses = farm.items(split="train", label="horse")
    others = [item.id for item in farm.items(split="train", label="cow")[:30]]
    woolly = [item.id for item in horses if "wool" in item.metadata["attributes"]]
    bank = farm.concepts.from_items({"shaggy": (woolly, others), "any": ([item.id for item in horses[:20]], others)})
    shaggy, any_horse = concept_cards(Evidence(farm), bank)
    assert shaggy.examples_class == any_horse.examples_class == "horse"
    assert shaggy.verdict == "sound" and any("a part of 'horse'" in one.text for one in shaggy.findings)
    assert any_horse.verdict == "fails" and "mirrors the class 'horse'" in any_horse.summary


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_a_marked_concept_that_spans_classes_is_sound_and_is_verified_on_each(farm):
    ids = {label: [item.id for item in farm.items(split="train", label=label)] for label in ("cow", "horse", "sheep")}
    bank = farm.concepts.from_items({"tall": (ids["cow"][:20] + ids["horse"][:20], ids["sheep"][:40])})
    evidence = Evidence(farm)
    (card,) = concept_cards(evidence, bank)
    assert card.verdict == "sound" and card.suspected_class is None and set(card.high_classes) == {"cow", "horse"}
    shown = SavedMarks(evidence).next_items(bank, "tall", 12, across=card.high_classes)
    assert min(len(set(shown) & set(ids[label])) for label in ("cow", "horse")) >= 3


def test_every_doubt_comes_with_a_step(farm, axis_bank):
    bank = axis_bank({"saddle": 1, "grass": 9, "sky": 10, "air": 10, "cow bell": 8, "cows": 0})
    doubts = [one for card in concept_cards(Evidence(farm), bank, explaining=True) for one in card.findings]
    assert {one.check for one in doubts if one.step} >= {"auroc", "within class", "name", "duplicate"}
    assert all(one.step for one in doubts if one.verdict != "sound")
