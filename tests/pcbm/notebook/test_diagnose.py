"""Every kind of model and data gives what the user's own loop gives."""

import copy
import csv
import io
import threading

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset, Subset, TensorDataset
from torchvision import transforms

import pcbm
from embedstore import Store, backbones
from embedstore.errors import BackboneError, InputError
from pcbm.core.options import with_defaults
from pcbm.notebook import cache as caching
from pcbm.notebook.options import ModelOptions
from pcbm.notebook.reading import open_objects
from tests.helpers import TinyBackbone
from tests.pcbm.notebook import own
from tests.pcbm.notebook.own import NAMES, PREPARE

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


def scored(model, data, **options):
    """The logits by class in the data's order, without the cost of an audit."""
    opened = open_objects([model], data, with_defaults(ModelOptions, options), "val")
    (subject,), held = opened.subjects, opened.held
    data = held.store.embeddings(held.dataset, subject.space, ids=list(held.places))
    return subject.logits(data)


def test_an_audit_has_the_users_own_scores_and_leaves_the_module_alone(net, folder, cache):
    model, pictures = copy.deepcopy(net), own.pictures(folder)
    model.body[1].eval()
    model.head.weight.grad, model.lock = torch.ones(3, 32), threading.Lock()
    before = {key: values.clone() for key, values in model.state_dict().items()}
    data = {"train": Subset(pictures, range(0, 60, 2)), "validation": Subset(pictures, range(1, 60, 2))}
    audit = pcbm.diagnose(model, data)

    assert [layer.training for layer in (model, model.body[1], model.body[5])] == [True, False, True]
    assert all(torch.equal(values, before[key]) for key, values in model.state_dict().items())
    assert model.head.weight.grad.all() and all(values.requires_grad for values in model.parameters())
    assert not any(layer._forward_hooks or layer._forward_pre_hooks for layer in model.modules())
    rows = audit.to_frame()
    own.assert_same(rows[rows["split"] == "val"], *own.loop(net, data["validation"]))
    assert rows["row"].tolist() == [*range(30)] * 2 and rows["file"][31] == pictures.samples[3][0]
    assert isinstance(audit, pcbm.Audit) and audit.store.path in audit._repr_html_() and "pcbm serve" in repr(audit)

    described = cache.embedded
    pcbm.diagnose(model, data)
    assert described == cache.embedded == 60


def test_only_what_has_changed_is_run_again_and_nothing_is_stale(net, folder):
    model, pictures, ran = copy.deepcopy(net), own.pictures(folder), []
    model.register_forward_pre_hook(lambda _, inputs: ran.append(len(inputs[0])))

    def runs(data=pictures):
        ran.clear()
        logits = scored(model, data)
        count = sum(ran)
        np.testing.assert_allclose(logits, own.loop(model, data)[0], atol=1e-4)
        return count >= len(data)

    assert runs() and not runs()
    model.head.bias.data[0] += 1
    assert not runs()
    model.body[0].weight.data[0, 0, 0, 0] += 1e-6
    assert runs()
    model.gain = 1.00001
    assert runs()
    model.body.register_forward_hook(lambda layer, inputs, output: 2 * output)
    assert runs()
    assert runs(own.pictures(folder, transforms.Compose([PREPARE, transforms.RandomHorizontalFlip(1)])))

    relabelled = copy.deepcopy(pictures)
    relabelled.samples[0] = relabelled.samples[0][0], 1
    counts = [pcbm.evaluate(model, one).class_items["frog"] for one in (pictures, relabelled, pictures)]
    assert counts == [20, 21, 20]


def lightning(net):
    import lightning

    class Wrapper(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = net

        def forward(self, inputs):
            return self.model(inputs).log_softmax(1)

    return Wrapper()


def of_timm(net):
    import timm

    return timm.create_model("test_vit", num_classes=3, img_size=24, patch_size=8)


def of_transformers(net):
    from transformers import ResNetConfig, ResNetForImageClassification

    sizes = {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]}
    return ResNetForImageClassification(ResNetConfig(**sizes, id2label=dict(enumerate(NAMES))))


def compiled(net):
    return torch.compile(net, backend="eager")


@pytest.mark.parametrize("make", [lightning, of_timm, of_transformers, compiled, nn.DataParallel])
def test_each_kind_of_module_is_read_and_takes_a_new_head(net, folder, make):
    model, pictures = make(copy.deepcopy(net)), Subset(own.pictures(folder), range(0, 60, 10))
    inputs, live = [one for one, _ in pictures], backbones.live_module(model)
    live.start(inputs)
    head, vectors, theirs = live.head, live(inputs, 4), own.loop(model, pictures)[0]
    np.testing.assert_allclose(np.diff(head.logits(vectors)), np.diff(theirs), atol=1e-4)

    new = type(head)(head.weights[::-1].copy(), head.bias + np.float32([1, 2, 3]))
    repaired = live.with_head(new)
    assert type(repaired) is type(model) and repaired.state_dict().keys() == model.state_dict().keys()
    np.testing.assert_allclose(np.diff(own.loop(repaired, pictures)[0]), np.diff(new.logits(vectors)), atol=1e-4)
    np.testing.assert_array_equal(own.loop(model, pictures)[0], theirs)


def test_files_need_a_transform_and_take_a_processor(net, folder):
    from transformers import ViTImageProcessor

    pictures = own.pictures(folder)
    table = pd.DataFrame(pictures.samples, columns=["path", "label"])
    with pytest.raises(InputError, match=r"needs a tensor\. Pass the `transform`"):
        pcbm.diagnose(net, table)
    for data in (table, folder):
        np.testing.assert_allclose(scored(net, data, transform=PREPARE), own.loop(net, pictures)[0], atol=1e-4)
    processor = ViTImageProcessor(size={"height": 24, "width": 24})
    processed = own.pictures(folder, lambda image: processor(image, return_tensors="pt").pixel_values[0])
    np.testing.assert_allclose(scored(net, table, transform=processor), own.loop(net, processed)[0], atol=1e-4)


def test_functions_and_predictions_give_the_same_scores(net, folder):
    model, pictures = copy.deepcopy(net).eval(), own.pictures(folder)
    logits, _ = own.loop(net, pictures)
    by_path = pd.DataFrame(logits, columns=NAMES).assign(path=[path for path, _ in pictures.samples])
    warmer = nn.Sequential(model, nn.Hardtanh(-0.5, 0.5))  # whose outputs come from no linear layer
    halves = {"train": Subset(pictures, range(25)), "val": Subset(pictures, range(25, 60))}
    for said, data, expected in [
        (lambda batch: model(batch).softmax(1), pictures, logits),
        (lambda images: model(torch.stack([PREPARE(one) for one in images])).numpy(), folder, logits),
        (warmer, pictures, logits.clip(-0.5, 0.5)),
        (torch.tensor(logits), DataLoader(pictures, 7), logits),
        (pd.DataFrame(logits), pictures, logits),
        (by_path.sample(frac=1, random_state=0), pictures, logits),
        ({"val": logits[25:], "train": logits[:25]}, halves, logits),
    ]:
        np.testing.assert_allclose(np.diff(scored(said, data)), np.diff(expected), atol=1e-4)
    assert (scored(logits.argmax(axis=1), pictures).argmax(axis=1) == logits.argmax(axis=1)).all()


@pytest.fixture(scope="module")
def shortcut():
    """Stripes run one way for each class. In training, nearly all upright ones lie on red."""
    generator = torch.Generator().manual_seed(0)

    def draw(count, agreeing):
        labels = torch.arange(count) % 2
        red = (labels == 1) == (torch.rand(count, generator=generator) < agreeing)
        stripes = (torch.arange(8) % 2).expand(8, 8)
        pixels = 0.3 * torch.rand(count, 3, 8, 8, generator=generator)
        pixels += 0.15 * torch.where(labels[:, None, None, None] == 1, stripes, stripes.T)
        pixels[:, 0] += 0.5 * red[:, None, None]
        return TensorDataset(pixels, labels), red

    model = nn.Sequential(nn.Flatten(), nn.Linear(192, 2))
    model[1].weight.data = torch.zeros(2, 192).index_fill(1, torch.arange(64), 0.1) * torch.tensor([[0], [1]])
    model[1].bias.data = torch.tensor([0, -3.0])
    return model, *(draw(200, share)[0] for share in (0.8, 0.5))


def test_a_repair_is_a_better_copy_of_the_module_as_it_was_audited(shortcut):
    original, val, test = shortcut
    model = copy.deepcopy(original)
    audit = pcbm.diagnose(model, val, classes=["lying", "upright"])
    model[1].weight.data.zero_()
    repaired = audit.repair()
    logits, labels = own.loop(repaired.module, test)
    accuracy = (logits.argmax(axis=1) == labels).mean()
    assert audit.confirmed and accuracy > 0.9 and not model[1].weight.any()
    assert set(repaired.to_frame()["label"]) == {"lying", "upright"}

    named = {"classes": ["lying", "upright"]}
    assert pcbm.evaluate(repaired.module, test, **named).to_frame()["items"].tolist() == [200, 100, 100]
    assert not pcbm.evaluate(repaired.module, val, audit=audit, **named).held_out
    compared = pcbm.compare(original, repaired.module, test, concepts=False, **named)
    assert compared.accuracy.after == accuracy and compared.to_frame()["clear"][0]
    checked = pcbm.check(original, test, {"min_accuracy": 0.3}, baseline=repaired.module, **named)
    assert checked.to_frame().set_index("rule")["ok"].to_dict() == {"min_accuracy": True, "baseline": False}
    with pytest.raises(InputError, match="was trained on"):
        pcbm.check(repaired.module, val, {"min_accuracy": 0.3}, **named)
    with pytest.raises(InputError, match="run in memory"):
        audit.repair(out="better")


def test_a_table_is_repaired_by_weights_and_its_answers_are_no_metadata(shortcut):
    model, val, _ = shortcut
    logits, labels = own.loop(model, val)
    wrong = logits.argmax(axis=1) != labels
    table = pd.DataFrame({"image": list(val.tensors[0].numpy()), "label": labels, "prediction": logits.argmax(axis=1)})
    table["camera"] = np.where(val.tensors[0][:, 0].mean((1, 2)) > 0.5, "warm", "plain")
    audit = pcbm.diagnose(table, table)
    rows, repaired = audit.to_frame(), audit.repair()
    assert (rows["correct"] != wrong).all() and "camera" in rows and "metadata prediction" not in rows
    weights = repaired.weights["weight"].to_numpy()
    assert repaired.module is None and repaired.weights["row"].tolist() == [*range(200)]
    assert weights[wrong].mean() > 1.5 * weights[~wrong].mean()


def test_train_fits_concepts_on_a_modules_vectors(net, folder):
    pictures = own.pictures(folder)
    data = {"train": Subset(pictures, range(0, 60, 2)), "val": Subset(pictures, range(1, 60, 2))}
    trained = pcbm.train(net, data, mimic=True, controls=False, nec=2)
    logits, labels = own.loop(net, data["val"])
    scores = trained.to_frame().set_index("model")["score"]
    assert scores["original"] == pytest.approx((logits.argmax(axis=1) == labels).mean())
    assert pcbm.load(pcbm.cache_store(), trained.model).task_.classes == tuple(NAMES)


def spectrum(samples):
    return torch.stft(samples, 128, window=torch.ones(128), return_complex=True).abs().mean(1).log1p()


class Sounds(Dataset):
    sample_rate = 8000

    def __init__(self, folder):
        rows = list(csv.DictReader((folder / "manifest.csv").open()))
        self.classes = sorted({row["label"] for row in rows})[:3]
        self.rows = [(folder / row["path"], row["label"]) for row in rows if row["label"] in self.classes][:18]
        self.transform = spectrum

    def __len__(self):
        return len(self.rows)

    def samples(self, at):
        return torch.from_numpy(soundfile.read(self.rows[at][0], 8000, dtype="float32")[0])

    def __getitem__(self, at):
        return self.transform(self.samples(at)), self.classes.index(self.rows[at][1])


def test_a_dataset_of_spectra_keeps_its_sounds(data, monkeypatch):
    def no_describer(spec, **options):
        raise BackboneError("There is no describer.")

    monkeypatch.setattr("embedstore.backbones.load_backbone", no_describer)
    sounds = Sounds(data / "esc10")
    model = own.fitted(nn.Sequential(nn.Linear(65, 8), nn.Tanh(), nn.Linear(8, 3)), sounds)
    audit = pcbm.diagnose(model, sounds)
    own.assert_same(audit.to_frame(), *own.loop(model, sounds), sounds.classes)
    kept, rate = soundfile.read(io.BytesIO(audit.store.media("5", audit.dataset)), dtype="float32")
    assert rate == 8000 and np.array_equal(kept, sounds.samples(5))


def test_a_wrapped_module_can_be_audited(net, folder, tmp_path):
    backbone = backbones.from_module(net, PREPARE, name="mine", classes=NAMES)
    audit = pcbm.audit_model(Store(tmp_path / "store"), folder, backbone=backbone, split="all", trained_on="none")
    own.assert_same(audit.to_frame(), *own.loop(net, own.pictures(folder)))


def test_bad_input_names_its_cause(net, folder):
    pictures, logits = own.pictures(folder), np.zeros((60, 3))
    rare = own.pictures(folder, transforms.Compose([transforms.RandomGrayscale(0.2), PREPARE]))
    closure = own.Net()
    closure.forward = lambda inputs: closure.head(closure.body(inputs))
    for model, data, options, message in [
        (net, {"train": rare}, {}, "The train data gives something else each time"),
        (object(), pictures, {}, "Give a torch module, a function"),
        (own.Net, pictures, {}, "Give a torch module, a function"),
        (net, 7, {}, "Give a torch Dataset or DataLoader"),
        (net, {"images": pictures}, {}, "under train, val and test"),
        (net, pictures, {"classes": [*NAMES, "ship"]}, "3 outputs, but 4 classes"),
        (net, pictures, {"size": 24}, "give `transform`"),
        (net, pictures, {"transform": PREPARE}, "leave `transform` out"),
        (net, torch.zeros(4, 3, 8, 8), {}, "has no labels"),
        (logits[1:], pictures, {}, "59 predictions for 60 items"),
        (logits, DataLoader(pictures, shuffle=True), {}, "The DataLoader shuffles"),
        (nn.Linear(5, 3), pictures, {}, r"fails on a Tensor of torch.float32 in the shape \(4, 3, 24, 24\)"),
        (lambda batch: batch, pictures, {}, "return a row of scores"),
        (own.Net().forward, pictures, {}, r"Call eval\(\) on its model"),
        (closure, pictures, {}, "still calls the layers of the original"),
    ]:
        with pytest.raises((InputError, BackboneError), match=message):
            pcbm.diagnose(model, data, **options)
    assert not closure.body[1].num_batches_tracked


def test_the_cache_keeps_two_stores_at_most(monkeypatch, tmp_path):
    monkeypatch.setattr(caching, "FULL_BYTES", 1)
    monkeypatch.setattr(caching, "FEWEST_RUNS", 2)
    model, used = nn.Sequential(nn.Flatten(), nn.Linear(48, 2)), []
    for shade in range(5):
        images = [Image.new("RGB", (4, 4), (shade, at, 0)) for at in range(2)]
        scored(model, (images, [0, 1]), transform=transforms.ToTensor())
        used.append(pcbm.cache_store().path[-1])
    assert used == list("11223")
    assert sorted(folder.name for folder in (tmp_path / "cache/notebook").iterdir()) == ["store-2", "store-3"]


def test_the_describer_sees_only_a_sample_of_a_tables_items(net, folder, monkeypatch):
    loaded = {}

    def load(spec, **options):
        return loaded.setdefault(str(spec), TinyBackbone(weights=str(spec))).load(spec)

    monkeypatch.setattr("embedstore.backbones.load_backbone", load)
    pictures, describer = own.pictures(folder), backbones.default_describer("image")
    answers = np.eye(3)[np.arange(60) // 25]
    assert pcbm.evaluate(answers, pictures).score == np.mean(answers.argmax(axis=1) == pictures.targets)
    assert describer not in loaded
    assert pcbm.diagnose(answers, pictures, sample=50).described == loaded.pop(describer).embedded == 50
    assert [one.embedded for one in loaded.values()] == [60]
