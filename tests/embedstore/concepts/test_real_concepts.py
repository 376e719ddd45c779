"""Banks on real data with real weights, from the commands to a trained model."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from embedstore import Store
from embedstore.cli import app
from embedstore.concepts import ESC10_ATTRIBUTES, conceptnet_terms, name_key
from pcbm.cli import app as pcbm
from tests.helpers import run_json

RESNET = "timm:resnet18.a1_in1k"
SIGLIP = "hf:google/siglip-base-patch16-224"
CIFAR10 = ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]


def command(store, *arguments):
    return run_json(app, *arguments, "--store", store)


def train(store, *arguments):
    return run_json(pcbm, "train", "--from-store", store, *arguments)["scores"]


@pytest.fixture(scope="module")
def mapped_once(data, tmp_path_factory):
    store = tmp_path_factory.mktemp("resnet") / "store"
    command(store, "ingest", data / "vectors/cifar10-resnet18.npz", "--backbone", RESNET)
    assert command(store, "concepts", "map")["route"] == "head"
    return store


@pytest.fixture
def resnet(mapped_once, tmp_path):
    """CIFAR-10's ResNet-18 vectors, without images, and their map through the head."""
    return shutil.copytree(mapped_once, tmp_path / "store")


@pytest.mark.hub
def test_search_through_the_head_and_then_without_torch(resnet):
    store = Store(resnet)
    assert np.mean([hit.labels == (name,) for name in CIFAR10 for hit in store.search(name, k=20)]) >= 0.8
    code = "import sys, embedstore; embedstore.Store(sys.argv[1]).search('ship'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, resnet], check=True)


@pytest.fixture(scope="module")
def with_siglip(mapped_once, data, tmp_path_factory):
    """Also SigLIP's vectors, and its bank of words, which take a minute to embed."""
    store = shutil.copytree(mapped_once, tmp_path_factory.mktemp("siglip") / "store")
    command(store, "ingest", data / "vectors/cifar10-siglip.npz", "--backbone", SIGLIP)
    command(store, "concepts", "text", data / "concepts/cifar10.txt", "--backbone", SIGLIP)
    return store


@pytest.mark.hub
def test_five_concepts_a_class_on_cifar10(with_siglip):
    result = run_json(pcbm, "train", "--from-store", with_siglip, "--backbone", SIGLIP, "--nec", 5, "--hybrid")
    assert result["nec"] <= 5 and result["scores"]["pcbm"] >= 0.89
    assert result["scores"]["hybrid"] >= result["scores"]["probe"] - 0.015
    assert result["verdict"]["outcome"] == "better"


@pytest.mark.hub
def test_vocs_labels_as_words_detect_them_with_clip(data, tmp_path):
    store = Store(tmp_path)
    store.ingest(data / "vectors/voc2007-clip-rn50.npz", backbone="open_clip:RN50-quickgelu/openai")
    test = store.embeddings(split="test")
    truth = [[label in labels for label in test.classes] for labels in test.labels]
    banks = (store.concepts.from_text(test.classes, bare=bare) for bare in (True, False))
    bare, centred = (average_precision_score(truth, bank.project(test)) for bank in banks)
    assert bare == pytest.approx(0.618, abs=0.01) and centred >= 0.8


@pytest.mark.hub
def test_resnet_aligned_to_siglip(with_siglip, data):
    bank = command(with_siglip, "concepts", "text", data / "concepts/cifar10.txt", "--backbone", RESNET)
    used = bank["origin"]["map"]
    assert (used["route"], used["anchors"]) == ("aligned", 1000) and used["quality"] > 0.5
    assert train(with_siglip, "--backbone", RESNET, "--nec", 5)["pcbm"] >= 0.79


@pytest.mark.hub
def test_text_concepts_on_voc(resnet, data):
    command(resnet, "ingest", data / "vectors/voc2007-resnet18.parquet", "--backbone", RESNET, "--dataset", "voc")
    scores = train(resnet, "--dataset", "voc", "--nec", 10)
    assert scores["pcbm"] >= 0.9 * scores["probe"]


@pytest.mark.hub
def test_cub_attributes(data, tmp_path):
    command(tmp_path, "ingest", data / "cub", "--backbone", RESNET)
    table = data / "cub/CUB_200_2011/attributes/class_attribute_labels_continuous.txt"
    listed = command(tmp_path, "concepts", "cav", "--attributes", table, "--name", "table")["concepts"]
    assert len(listed) == 66
    assert command(tmp_path, "concepts", "cav", "--own-attributes")["concepts"] == sorted(listed)
    scores = train(tmp_path, "--bank", "table", "--nec", 10)
    assert scores["pcbm"] >= max(0.75, scores["random"] + 0.08)


def esc10_scores(source, store):
    Store(store).ingest(source, backbone="hf:openai/whisper-tiny")
    command(store, "concepts", "cav", "--attributes", ESC10_ATTRIBUTES)
    return train(store, "--nec", 3, "--hybrid")


@pytest.mark.hub
@pytest.mark.skipif(not os.environ.get("PCBM_SLOW_TESTS"), reason="takes five minutes a core: set PCBM_SLOW_TESTS=1")
def test_esc10_attributes(data, tmp_path):
    scores = esc10_scores(data / "esc10/manifest.csv", tmp_path)
    assert scores["probe"] >= 0.82 and scores["hybrid"] >= scores["probe"] - 0.04
    assert scores["pcbm"] > scores["random"]


@pytest.mark.hub
@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_esc10_attributes_from_one_clip_of_each_class_and_fold(data, tmp_path):
    for folder in (data / "esc10/audio").iterdir():
        for fold in range(1, 6):
            target = tmp_path / "clips" / ("test" if fold == 5 else "train") / folder.name
            target.mkdir(parents=True, exist_ok=True)
            shutil.copy(min(folder.glob(f"{fold}-*")), target)
    scores = esc10_scores(tmp_path / "clips", tmp_path / "store")
    assert min(scores["probe"], scores["pcbm"]) >= 0.5  # chance is 0.1


def test_conceptnet_gives_a_clean_bank_for_cifar10(data):
    terms = conceptnet_terms(CIFAR10, data / "conceptnet/triples.tsv")
    assert len(terms) >= 100 and {"propeller", "antler", "whisker", "mane", "hull", "friendly"} <= set(terms)
    assert {link.label for links in terms.values() for link in links} == set(CIFAR10)
    assert len({name_key(term) for term in [*terms, *CIFAR10]}) == len(terms) + len(CIFAR10)
    # All of these are among the classes' raw neighbours.
    dirt = "cock penis schlongs often usually sometimes generally normally commonly not mamals carnivors courious"
    dirt += " stupid evil great ideal outside daily"
    assert not {"fast animal", "friendly animal", "predatory animal"} & set(terms)
    assert not set(dirt.split()).intersection(word for term in terms for word in term.split())
    assert max(len(term.split()) for term in terms) == 2
