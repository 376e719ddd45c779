"""Small sources in every layout. The dataset builders follow their publishers' formats."""

import io
import json
import pickle
import tarfile
import zlib
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
from PIL import Image

from embedstore.core.records import Failure, Item
from embedstore.feedback import Reporter, reporting_to
from embedstore.media import modality_of
from embedstore.readers import ReadOptions, read_source


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def sound_bytes(samples, rate=8000, format="WAV", subtype=None):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, subtype, format=format)
    return buffer.getvalue()


def media_bytes(name):
    """A tiny image or clip that differs from name to name."""
    random = np.random.default_rng(zlib.crc32(name.encode(errors="replace")))
    if modality_of(name) == "audio":
        return sound_bytes(random.uniform(-0.5, 0.5, 80))
    return encoded(Image.fromarray(random.integers(0, 256, (4, 4, 3), np.uint8)))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_media(root, *names):
    for name in names:
        write(root / name, media_bytes(name))
    return root


def read_all(source, **options):
    return list(read_source(source, ReadOptions(**options)).items)


def items_of(source, **options):
    return {item.id: item for item in read_all(source, **options) if isinstance(item, Item)}


def failures_of(source, **options):
    return {item.id: item.reason for item in read_all(source, **options) if isinstance(item, Failure)}


def summary(source, **options):
    return {item.id: (item.labels, item.split) for item in items_of(source, **options).values()}


@contextmanager
def heard():
    """The notes and warnings given inside the block."""
    messages, listener = [], Reporter()
    listener.note = listener.warn = messages.append
    with reporting_to(listener):
        yield messages


def class_folders(root):
    return write_media(root, "train/cat/1.jpg", "train/dog/1.jpg", "test/cat/1.jpg", "test/dog/2.png")


def manifest(root):
    write_media(root, "a.jpg", "b.jpg", "sub/c.png")
    rows = "path,labels,split,group,age\na.jpg,cat|dog,train,p1,3\nb.jpg,dog,test,p2,\nsub/c.png,cat,val,p3,5\n"
    return write(root / "manifest.csv", rows)


def json_lines(root):
    write_media(root, "a.wav", "b.wav")
    rows = [{"path": "a.wav", "label": ["rain", "wind"], "gain": 1.5}, {"path": "b.wav", "label": ["rain"]}]
    return write(root / "clips.jsonl", "\n".join(map(json.dumps, rows)))


def workbook(root):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [("Pets",), (), ("File", "Class"), ("a.jpg", "cat"), ("b.jpg", "dog")]:
        book.active.append(row)
    book.save(write_media(root, "a.jpg", "b.jpg") / "pets.xlsx")
    return root / "pets.xlsx"


VECTORS = np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)


def npz(root):
    np.savez(root / "v.npz", vectors=VECTORS, id=["007", "b", "c"], label=["x|y", "", "y"], split=["train", "test", ""])
    return root / "v.npz"


def npy(root):
    np.save(root / "v.npy", VECTORS)
    write(root / "v.csv", "id,label\n007,x\nb,y\nc,y\n")
    return root / "v.npy"


def parquet_vectors(root):
    columns = {"id": ["007", "b", "c"], "labels": [["x", "y"], [], ["y"]], "vector": list(VECTORS)}
    pq.write_table(pa.table(columns), root / "v.parquet")
    return root / "v.parquet"


def hub_shard(path, labels, column="image", extension="png", feature=None, **more):
    names = [f"{path.stem}{row}.{extension}" for row in range(len(labels))]
    table = pa.table({column: [{"bytes": media_bytes(name), "path": name} for name in names], "label": labels, **more})
    features = {"label": feature or {"names": ["cat", "dog"], "_type": "ClassLabel"}, column: {"_type": "Image"}}
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})}), path)
    return path


def hub(root):
    hub_shard(root / "data/train-00000-of-00001.parquet", [0, 1, 1])
    hub_shard(root / "data/test-00000-of-00001.parquet", [1, -1])
    return root


CIFAR_PIXELS = np.random.default_rng(1).integers(0, 256, (2, 32, 32, 3), np.uint8)


def cifar(root, classes=10, without=None):
    def batch(name, **labels):
        planes = CIFAR_PIXELS.transpose(0, 3, 1, 2).reshape(2, 3072)
        return {"data": planes, "filenames": [f"{name}_a.png", f"{name}_b.png"], **labels}

    if classes == 10:
        folder, names = "cifar-10-batches-py", [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]
        files = {name: batch(name, labels=[1, 0]) for name in names} | {
            "batches.meta": {"label_names": ["cat", "ship"]}
        }
    else:
        folder = "cifar-100-python"
        files = {name: batch(name, fine_labels=[1, 0], coarse_labels=[0, 1]) for name in ("train", "test")}
        files["meta"] = {"fine_label_names": ["apple", "train"], "coarse_label_names": ["vehicles", "fruit"]}
    files.pop(without, None)
    with tarfile.open(root / f"cifar-{classes}-python.tar.gz", "w:gz") as archive:
        for name, content in files.items():
            member, data = tarfile.TarInfo(f"{folder}/{name}"), pickle.dumps(content, 2)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return root / f"cifar-{classes}-python.tar.gz"


def cub(root):
    """Each file lists the images in another order."""
    home = write_media(root / "CUB_200_2011", "images/001.Tern/a.jpg", "images/001.Tern/b.jpg", "images/002.Jay/c.jpg")
    write(root / "attributes.txt", "1 has_wing_color::blue\n2 has_bill_shape::dagger\n")
    write(home / "images.txt", "1 001.Tern/a.jpg\n2 001.Tern/b.jpg\n3 002.Jay/c.jpg\n")
    write(home / "classes.txt", "2 002.Jay\n1 001.Tern\n")
    write(home / "image_class_labels.txt", "3 2\n1 1\n2 1\n")
    write(home / "train_test_split.txt", "2 0\n3 1\n1 1\n")
    write(home / "bounding_boxes.txt", "1 1.0 2.0 10.0 20.0\n")
    write(home / "attributes/class_attribute_labels_continuous.txt", "10.0 80.0\n90.0 50.0\n")
    sightings = "1 1 1 3 2.1\n1 2 1 4 1.0\n2 1 0 3 0  1.5\n2 2 0 1 3.0\n3 2 1 4 9.0\n3 1 0 4 9.0\n"
    write(home / "attributes/image_attribute_labels.txt", sightings)
    return root


def coco(root):
    for part in ("train2017", "val2017"):
        write_media(root, f"{part}/1.jpg", f"{part}/2.jpg", f"{part}/3.jpg")
        document = {
            "images": [{"id": number, "file_name": f"{number}.jpg"} for number in (1, 2, 3)],
            "categories": [{"id": 1, "name": "person"}, {"id": 3, "name": "car"}],
            "annotations": [
                {"image_id": image, "category_id": category, "bbox": [1, 2, 3, 4], "segmentation": [[0, 1]]}
                for image, category in ((1, 1), (1, 3), (1, 1), (2, 1))
            ],
        }
        write(root / f"annotations/instances_{part}.json", json.dumps(document))
    return root


def ham10000(root):
    write_media(root, "HAM10000_images_part_1/ISIC_1.jpg", *(f"HAM10000_images_part_2/ISIC_{n}.jpg" for n in (2, 3, 4)))
    rows = "lesion_id,image_id,dx,age\nL1,ISIC_1,mel,80.0\nL1,ISIC_2,mel,80.0\nL2,ISIC_3,akiec,\nL3,ISIC_4,bcc,5.0\n"
    return write(root / "HAM10000_metadata.csv", rows).parent


def siim_isic(root):
    write_media(root, "jpeg/train/ISIC_1.jpg", "jpeg/train/ISIC_2.jpg")
    write(root / "test.csv", "image_name,patient_id\nISIC_9,P9\n")
    return write(root / "train.csv", "image_name,patient_id,sex,target\nISIC_1,P1,male,0\nISIC_2,P2,,1\n").parent


def derm7pt(root):
    write_media(root, "images/NEL/nel1.JPG", "images/NEL/Nel2.jpg", "images/Fal/f3.jpg")
    write(
        root / "meta/meta.csv",
        "diagnosis,seven_point_score,pigment_network,streaks,regression_structures,dots_and_globules,"
        "blue_whitish_veil,derm\n"
        "melanoma,3,atypical,absent,blue areas,irregular,present,NEL/Nel1.jpg\n"
        "lentigo,0,absent,regular,absent,absent,absent,NEL/Nel2.jpg\n"
        "lentigo,0,typical,absent,absent,absent,absent,FAL/f3.jpg\n",
    )
    for name, index in (("train", 2), ("valid", 0), ("test", 1)):
        write(root / f"meta/{name}_indexes.csv", f"indexes\n{index}\n")
    return root


def esc50(root):
    write_media(root, "audio/1-7-A-0.wav", "audio/5-8-A-1.wav")
    rows = "filename,fold,target,category,src_file\n1-7-A-0.wav,1,0,dog,7\n5-8-A-1.wav,5,1,rooster,8\n"
    write(root / "meta/esc50.csv", rows)
    return root


def urbansound8k(root):
    write_media(root, "audio/fold1/7-3-0-0.wav", "audio/fold9/8-2-0-0.wav")
    rows = "slice_file_name,fsID,fold,classID,class\n7-3-0-0.wav,7,1,3,dog_bark\n8-2-0-0.wav,8,9,2,siren\n"
    write(root / "metadata/UrbanSound8K.csv", rows)
    return root


def audioset(root):
    write_media(root, "bal/Y--PJHxphWEs.wav", "bal/Yaaaaaaaaaa.flac", "eval/--4gqARaEJE_0_10000.wav")
    head = "# Segments csv created Sun Mar  5 10:54:31 2017\n# YTID, start_seconds, end_seconds, positive_labels\n"
    rows = [
        '--PJHxphWEs, 30.000, 40.000, "/m/1,/m/2"',
        'Yaaaaaaaaaa, 0.000, 9.000, "/m/1"',
        'deleted0000, 0, 1, "/m/1"',
    ]
    write(root / "balanced_train_segments.csv", head + "\n".join(rows))
    write(root / "eval_segments.csv", head + '--4gqARaEJE, 0.000, 10.000, "/m/2"\n')
    write(root / "class_labels_indices.csv", 'index,mid,display_name\n0,/m/1,"Speech"\n1,/m/2,"Child speech, kid"\n')
    return root


def metashift(root):
    return write_media(root, "train/dog/dog(snow)/1.jpg", "train/cat/cat(sofa)/2.jpg", "test/dog/dog(sofa)/3.jpg")


def imagefolder(root):
    write_media(root, "train/1.jpg", "train/images/2.jpg", "test/1.jpg")
    write(root / "train/metadata.csv", "file_name,label,text\n1.jpg,cat,asleep\nimages/2.jpg,dog,wet\n")
    write(root / "test/metadata.jsonl", '{"file_name": "1.jpg", "label": "dog"}\n')
    return root


def one_file(root):
    return write_media(root, "a.wav") / "a.wav"


# Each builder, with the layout and the number of items that its source has.
SOURCES = {
    class_folders: ("folders", 4),
    metashift: ("metashift", 3),
    imagefolder: ("imagefolder", 3),
    one_file: ("file", 1),
    manifest: ("manifest", 3),
    json_lines: ("manifest", 2),
    workbook: ("manifest", 2),
    npz: ("vectors", 3),
    npy: ("vectors", 3),
    parquet_vectors: ("vectors", 3),
    hub: ("parquet", 5),
    cifar: ("cifar", 12),
    cub: ("cub", 3),
    coco: ("coco", 6),
    ham10000: ("ham10000", 4),
    siim_isic: ("siim-isic", 2),
    derm7pt: ("derm7pt", 3),
    esc50: ("esc50", 2),
    urbansound8k: ("urbansound8k", 2),
    audioset: ("audioset", 3),
}
