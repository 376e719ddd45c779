import dataclasses
import functools
import hashlib
import importlib.metadata
import pickle
import random
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from embedstore.errors import InputError
from embedstore.io.downloads import DownloadError, download
from embedstore.readers import read_source
from embedstore.readers.datasets.cifar import RELEASES
from embedstore.readers.pickles import load_pickle
from tests.embedstore.readers.builders import cifar, heard, write
from tests.embedstore.readers.fuzzing import FUZZ_ROUNDS, mutated

CONTENT = {
    "fur": (np.asfortranarray(np.arange(6, dtype=">f4").reshape(2, 3)), np.float64(0.5), None, np.array([True]), {}),
    3: [b"\xff", b"", "é"],
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The address of a loopback server for the folder `site`."""
    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "site").mkdir()
    with HTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_cifar_by_name_is_fetched_once_and_again_if_damaged(site, tmp_path, monkeypatch):
    archive = cifar(tmp_path / "site")
    checksum = "md5:" + hashlib.md5(archive.read_bytes()).hexdigest()
    release = dataclasses.replace(RELEASES["cifar10"], url=f"{site}/{archive.name}", checksum=checksum)
    monkeypatch.setitem(RELEASES, "cifar10", release)
    monkeypatch.chdir(tmp_path)
    with heard() as messages:
        assert read_source("cifar10").size == read_source("CIFAR-10").size == 12
        assert len(messages) == 1
        write(tmp_path / "cache" / archive.name, "cut short")
        assert read_source("cifar10").size == 12
    assert len(messages) == 2


@pytest.mark.parametrize(("name", "cause"), [("file", "does not match its checksum"), ("gone", "answered 404")])
def test_a_failed_download_keeps_nothing_and_gives_the_offline_route(site, tmp_path, name, cause):
    write(tmp_path / "site/file", "tampered")
    with pytest.raises(DownloadError, match=f"{cause}. Use --source."):
        download(f"{site}/{name}", "sha256:" + "0" * 64, offline_route="Use --source.")
    assert not list((tmp_path / "cache").iterdir())


def test_cifars_addresses_and_checksums_are_torchvisions():
    source = next(
        path for path in importlib.metadata.files("torchvision") if path.match("datasets/cifar.py")
    ).read_text()
    for release in RELEASES.values():
        assert f'"{release.url}"' in source and f'"{release.checksum.removeprefix("md5:")}"' in source


@pytest.mark.parametrize("protocol", range(6))
def test_plain_values_and_arrays_come_back(protocol):
    np.testing.assert_equal(load_pickle(pickle.dumps(CONTENT, protocol), "bank"), CONTENT)


def test_python_2_arrays_as_in_cifar():
    data = (
        b"\x80\x02}U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R(K\x01K\x01K\x02"
        b"\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
        b"\x89U\x02\xff\x01tbs."
    )
    assert load_pickle(data, "batch")["data"].tolist() == [[255, 1]]


def test_a_pickle_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(InputError, match=r"asks for _?io\.open"):
        load_pickle(pickle.dumps(Trap()), "bank")
    with pytest.raises(InputError, match="type object"):
        load_pickle(pickle.dumps(np.array([Trap()])), "bank")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("data", [b"\x80\x04Nr\xff\xff\xff\x00.", b"\x80\x04\x8e\x00\x00\x00\x00\x01\x00\x00\x00."])
def test_false_sizes_are_refused(data):
    with pytest.raises(InputError, match=r"damaged|only 1 remain"):
        load_pickle(data, "bank")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("protocol", [2, 5])
def test_damaged_pickles_load_or_get_one_line(protocol):
    original, draw, refused = pickle.dumps(CONTENT, protocol), random.Random(0), []
    for _ in range(10 * FUZZ_ROUNDS):
        try:
            load_pickle(mutated(original, draw), "bank")
        except InputError as error:
            refused.append(str(error))
    assert refused and not any("\n" in message for message in refused)
