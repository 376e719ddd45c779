"""A miniature of every source that paper.toml names, in its publisher's layout, and stand-ins for its backbones."""

import gzip
import io
import json
import pickle
import tarfile
import zlib
from dataclasses import replace

import numpy as np
from PIL import Image

from embedstore.backbones import View
from embedstore.core.records import Head
from tests.embedstore.readers.builders import encoded, sound_bytes, write
from tests.helpers import TinyBackbone

BRODEN = ("bed", "bicycle", "book", "cat", "chain_wheel", "dog", "greenness", "handle_bar")
NEIGHBOURS = ("wheel", "fur", "wing", "screen", "pillow", "metal", "tail", "engine", "sand", "noise")


class StandIn(TinyBackbone):
    """Takes any spec. It hears clips if it is CLAP, has a head if it is fine-tuned, and has gradients."""

    def __init__(self, spec):
        super().__init__(weights=spec.name)
        self.space = replace(self.space, spec=spec, modality="audio" if "clap" in spec.name else "image")
        if spec.name.endswith(":cub"):
            self.head = self._head("001.Tern", "002.Jay", "003.Owl", "004.Gull")
        elif spec.name.endswith(":ham10000"):
            self.head = self._head("benign", "malignant")

    def _head(self, *classes):
        weights = np.stack([self.prepare(picture(name)) for name in classes])
        return Head(weights, -(weights**2).sum(axis=1) / 2, classes)

    def prepare(self, media):
        return media.samples[:12] if self.space.modality == "audio" else super().prepare(media)

    def view(self, media, at=0.0):
        pixels = np.asarray(media)
        return View(pixels, pixels.transpose(2, 0, 1).astype(np.float32), (0, 0, *media.size), None)

    def gradients(self, view, inputs, directions):
        return inputs[:, None] * directions[None, :, :3, None, None]


def pattern(*words):
    return np.random.default_rng(zlib.crc32(repr(words).encode())).uniform(-1, 1, 12)


def picture(label, *salt, size=4):
    """Each label has its own four colours, and each salt its own noise."""
    pixels = 128 + 90 * pattern(label) + (35 * pattern(label, *salt) if salt else 0)
    return Image.fromarray(pixels.astype(np.uint8).reshape(2, 2, 3)).resize((size, size), Image.Resampling.NEAREST)


def write_picture(path, label):
    write(path, encoded(picture(label, *path.parts[-5:]), "PNG"))


def write_all(root, config):
    cifar(root, 10, ["airplane", "cat", "dog"])
    cifar(root, 100, ["bicycle", "television", "bed"])
    for build in (coco, broden, cub, ham10000, isic, derm7pt, urbansound8k, waterbirds, graphs):
        build(root)
    write(root / "ham10000.pth", "weights")
    for name, scenario in config.document.scenarios.items():
        folder = root / config.document.datasets[scenario.dataset].path
        for label in (name.partition("(")[0], "beach", "stove"):
            for split, number in np.ndindex(2, 6):
                write_picture(folder / ("train", "test")[split] / label / f"{number}.png", label)
    return root


def cifar(root, size, names, each=12):
    def batch(name, count):
        labels = [number % len(names) for number in range(count)]
        images = [np.asarray(picture(names[label], name, at, size=32)) for at, label in enumerate(labels)]
        planes = np.stack(images).transpose(0, 3, 1, 2).reshape(count, 3072)
        keys = {"labels": labels} if size == 10 else {"fine_labels": labels, "coarse_labels": [0] * count}
        return {"data": planes, "filenames": [f"{name}_{at}.png" for at in range(count)], **keys}

    if size == 10:
        parts = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
        folder, files = "cifar-10-batches-py", {"batches.meta": {"label_names": names}}
    else:
        parts = ["train", "test"]
        folder, files = "cifar-100-python", {"meta": {"fine_label_names": names, "coarse_label_names": ["things"]}}
    files |= {part: batch(part, 3 * each if part == "train" else each) for part in parts}
    root.mkdir(exist_ok=True)
    with tarfile.open(root / f"cifar-{size}-python.tar.gz", "w:gz") as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(f"{folder}/{name}"), pickle.dumps(content, 2)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def coco(root):
    shown = [(3,), (6,), (3, 6)] * 8
    for part in ("train2017", "val2017"):
        for number, categories in enumerate(shown):
            write_picture(root / "coco2017" / part / f"{number}.png", categories)
        document = {
            "images": [{"id": number, "file_name": f"{number}.png"} for number in range(len(shown))],
            "categories": [{"id": 3, "name": "car"}, {"id": 6, "name": "bus"}],
            "annotations": [
                {"image_id": number, "category_id": category, "bbox": [0, 0, 2, 2]}
                for number, categories in enumerate(shown)
                for category in categories
            ],
        }
        write(root / f"coco2017/annotations/instances_{part}.json", json.dumps(document))


def broden(root):
    for concept in BRODEN:
        for number in range(106 if concept == "cat" else 5):  # a gap needs more than a CAV takes
            write_picture(root / "broden_concepts" / concept / "positives" / f"{number}.png", concept)
            write_picture(root / "broden_concepts" / concept / "negatives" / f"{number}.png", number)


def cub(root):
    home, classes, numbers = root / "CUB_200_2011", ["001.Tern", "002.Jay", "003.Owl", "004.Gull"], range(48)
    for number in numbers:
        write_picture(home / "images" / classes[number % 4] / f"{number}.png", classes[number % 4])
    write(root / "attributes.txt", "1 has_wing_color::blue\n2 has_bill_shape::dagger\n")
    write(home / "classes.txt", "".join(f"{at} {name}\n" for at, name in enumerate(classes, 1)))
    write(home / "images.txt", "".join(f"{n + 1} {classes[n % 4]}/{n}.png\n" for n in numbers))
    write(home / "image_class_labels.txt", "".join(f"{n + 1} {n % 4 + 1}\n" for n in numbers))
    write(home / "train_test_split.txt", "".join(f"{n + 1} {int(n < 32)}\n" for n in numbers))
    write(home / "attributes/class_attribute_labels_continuous.txt", "10 10\n90 10\n10 90\n90 90\n")


def ham10000(root):
    rows = ["lesion_id,image_id,dx"]
    for number in range(40):
        write_picture(root / f"HAM10000/part_1/ISIC_{number}.png", ("benign", "malignant")[number % 2])
        rows.append(f"L{number},ISIC_{number},{('nv', 'mel')[number % 2]}")
    write(root / "HAM10000/HAM10000_metadata.csv", "\n".join(rows))


def isic(root):
    rows = ["image_name,patient_id,target"]
    for number in range(50):
        write_picture(root / f"SIIM-ISIC/train/ISIC_{number}.png", "benign" if number % 5 else "malignant")
        rows.append(f"ISIC_{number},P{number},{int(number % 5 == 0)}")
    write(root / "SIIM-ISIC/ISIC_2020_Training_GroundTruth.csv", "\n".join(rows))


def derm7pt(root):
    rows = ["diagnosis,pigment_network,streaks,regression_structures,dots_and_globules,blue_whitish_veil,derm"]
    signs = "lentigo,absent,absent,absent,absent,absent", "melanoma,atypical,irregular,blue areas,irregular,present"
    for number in range(24):
        write_picture(root / f"derm7pt/images/A/{number}.png", ("benign", "malignant")[number % 2])
        rows.append(f"{signs[number % 2]},A/{number}.png")
    write(root / "derm7pt/meta/meta.csv", "\n".join(rows))
    for name, start, stop in (("train", 0, 16), ("valid", 16, 20), ("test", 20, 24)):
        write(root / f"derm7pt/meta/{name}_indexes.csv", "\n".join(["indexes", *map(str, range(start, stop))]))


def urbansound8k(root):
    rows = ["slice_file_name,fsID,fold,class"]
    for number in range(60):
        label, fold = ("children_playing", "dog_bark", "siren")[number % 3], number % 10 + 1
        samples = 0.6 * pattern(label) + 0.2 * pattern(label, number)
        write(root / f"UrbanSound8K/audio/fold{fold}/{number}.wav", sound_bytes(samples))
        rows.append(f"{number}.wav,{number},{fold},{label}")
    write(root / "UrbanSound8K/metadata/UrbanSound8K.csv", "\n".join(rows))


def waterbirds(root):
    rows = ["img_id,img_filename,y,split,place,place_filename"]
    for number in range(120):
        label, place = number % 2, (number + (number % 10 > 7)) % 2
        mixed = Image.blend(picture(("bird", label), number), picture(("place", place), number), 0.9)
        write(root / f"waterbirds/birds/{number}.png", encoded(mixed, "PNG"))
        rows.append(f"{number},birds/{number}.png,{label},{max(0, number // 30 - 1)},{place},/p/{number}.jpg")
    write(root / "waterbirds/metadata.csv", "\n".join(rows))


def graphs(root):
    heads = "airplane", "cat", "dog", "bicycle", "television", "bed", "car", "bus"
    edges = [(head, NEIGHBOURS[(at + step) % len(NEIGHBOURS)]) for at, head in enumerate(heads) for step in range(4)]
    line = '/a/[/r/HasA/,/c/en/{0}/,/c/en/{1}/]\t/r/HasA\t/c/en/{0}\t/c/en/{1}\t{{"weight": 2.0}}\n'
    write(root / "conceptnet-assertions-5.7.0.csv.gz", gzip.compress("".join(line.format(*e) for e in edges).encode()))
    write(root / "audioset/ontology.json", json.dumps([{"id": name, "name": name} for name in ("Hum", "Siren")]))
