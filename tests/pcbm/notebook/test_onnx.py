"""An ONNX file gives ONNX Runtime's own scores, before and after its last layer is replaced."""

import copy
import os

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image
from torch import nn

import pcbm
from embedstore import Head, Store, backbones
from embedstore.errors import BackboneError, InputError
from tests.pcbm.notebook import own

pytestmark = pytest.mark.filterwarnings("ignore")
AS_TRAINED = {"resize": "squash"}


def runtime(path, inputs, output=0):
    session = onnxruntime.InferenceSession(str(path))
    rows = (session.run(None, {session.get_inputs()[0].name: one[None]})[output] for one in np.asarray(inputs))
    return np.concatenate(list(rows)).reshape(len(inputs), -1)


def exported(model, path, **options):
    torch.onnx.export(copy.deepcopy(model).eval(), (torch.zeros(1, 3, 24, 24),), path, **{"dynamo": False, **options})
    return path


def from_torch(net, path, images):
    return exported(net, path, dynamo=True, verbose=False), AS_TRAINED, [own.PREPARE(one) for one in images]


def without_a_bias(net, path, images):
    model = nn.Sequential(net.body, nn.Linear(32, 3, bias=False), nn.LogSoftmax(1))
    return exported(model, path), AS_TRAINED, [own.PREPARE(one) for one in images]


def ending_in_a_convolution(net, path, images):
    model = nn.Sequential(net.body[:3], nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 3, 1), nn.Flatten())
    return exported(model, path), AS_TRAINED, [own.PREPARE(one) for one in images]


def from_keras(net, path, images):
    os.environ.setdefault("KERAS_BACKEND", "torch")
    import keras
    from keras import layers

    body = [layers.Rescaling(1 / 255), layers.Conv2D(4, 3, activation="relu"), layers.GlobalAveragePooling2D()]
    model = keras.Sequential([keras.Input((32, 32, 3)), *body, layers.Dense(3, activation="softmax")])
    model(np.zeros((1, 32, 32, 3), np.float32))
    model.export(str(path), format="onnx", verbose=False)
    return path, {}, np.float32(images)


@pytest.mark.parametrize("export", [from_torch, without_a_bias, ending_in_a_convolution, from_keras])
def test_the_runtime_gives_our_scores_before_and_after_a_new_head(net, folder, tmp_path, export):
    images = [Image.open(file).convert("RGB") for file in sorted(folder.glob("*/*"))[::10]]
    path, settings, inputs = export(net, tmp_path / "mine.onnx", images)
    spec = backbones.parse_spec(f"onnx:{path}", **settings)
    backbone, before = backbones.load_backbone(spec), path.read_bytes()
    vectors = backbone.embed([backbone.prepare(one) for one in images])
    new = Head(backbone.head.weights[::-1].copy(), np.float32([0.1, 0.2, -0.3]))
    written = backbones.write_model(spec, new, tmp_path / "better")
    onnx.checker.check_model(written, full_check=True)
    for file, head in ((path, backbone.head), (written, new)):
        theirs = np.log(runtime(file, inputs)) if export is from_keras else runtime(file, inputs)
        np.testing.assert_allclose(np.diff(head.logits(vectors)), np.diff(theirs), atol=1e-4)
    again = backbones.load_backbone(backbones.parse_spec(f"onnx:{written}", **settings))
    assert path.read_bytes() == before and again.signature.gives(
        backbone.space, backbone.head, backbone.signature.probe
    )


def test_a_graph_from_scikit_learn_runs_on_the_users_own_inputs_and_is_repaired(folder, tmp_path):
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier

    def flat(image):
        return np.float32(image.resize((4, 4))).ravel() / 255

    pictures, path = own.pictures(folder, flat), tmp_path / "mine.onnx"
    inputs, labels = np.stack([one for one, _ in pictures]), np.array(pictures.targets)
    fitted = MLPClassifier([16], "tanh", solver="lbfgs", max_iter=100, random_state=0).fit(inputs, labels)
    fitted.intercepts_[-1][0] -= 70  # never an airplane
    onnx.save(to_onnx(fitted, inputs, options={"zipmap": False}), path)
    audit = pcbm.diagnose(path, pictures)
    assert audit.to_frame()["prediction"].tolist() == [own.NAMES[at] for at in runtime(path, inputs)[:, 0]]
    repaired = audit.repair(out=tmp_path / "better")
    accuracy = np.mean(runtime(repaired.checkpoint, inputs)[:, 0] == labels)
    assert pcbm.evaluate(repaired.checkpoint, pictures).accuracy == accuracy > audit.scores["val"]["accuracy"]


def test_a_file_is_audited_from_a_folder_and_new_weights_beside_it_are_seen(net, folder, tmp_path):
    path, store, model = tmp_path / "mine.onnx", Store(tmp_path / "store"), copy.deepcopy(net)
    for _ in range(2):
        model.body[0].weight.data *= 1.1
        path.with_suffix(".bin").unlink(missing_ok=True)
        graph = onnx.load(exported(model, path))
        onnx.save(graph, path, save_as_external_data=True, location="mine.bin", size_threshold=0)
        named = {"backbone": f"onnx:{path}", "classes": own.NAMES, "trained_on": "none", **AS_TRAINED}
        audit = pcbm.audit_model(store, folder, split="all", **named)
        own.assert_same(audit.to_frame(), *own.loop(model, own.pictures(folder)))
    assert audit.subject == "mine.onnx"


def test_a_file_that_cannot_be_used_says_why(net, tmp_path):
    path = exported(net, tmp_path / "model.onnx")
    (tmp_path / "cut.onnx").write_bytes(path.read_bytes()[:500])
    for file, options, message in [
        (exported(net.body[:5], tmp_path / "body.onnx"), {}, "do not come from a linear layer"),
        (tmp_path / "cut.onnx", {}, "Cannot load"),
        (tmp_path / "none.onnx", {}, "There is no file"),
        (path, {"size": 32}, "only pictures of 24x24"),
        (path, {"precision": "int8"}, "runs as it is"),
    ]:
        with pytest.raises((BackboneError, InputError), match=message):
            backbones.load_backbone(backbones.parse_spec(f"onnx:{file}", **options))
    spec = backbones.parse_spec(f"onnx:{path}")
    with pytest.raises(InputError, match="would be lost"):
        backbones.write_model(spec, backbones.load_backbone(spec).head, tmp_path)
