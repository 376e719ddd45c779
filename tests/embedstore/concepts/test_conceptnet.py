import gzip
import json
import os
import subprocess
import sys
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from tenacity import wait_none

from embedstore.concepts import conceptnet_terms
from embedstore.concepts.conceptnet import Link
from embedstore.concepts.conceptnet import edges as sources
from embedstore.concepts.conceptnet.edges import Edge
from embedstore.concepts.conceptnet.walk import objection, twin_key
from embedstore.errors import EmbedstoreError, InputError, NotFoundError
from embedstore.io.downloads import DownloadError
from tests.embedstore.concepts.support import listening, serving

EDGES = [
    ("HasA", "/c/en/cat/n", "/c/en/whiskers", 1.0),
    ("HasA", "/c/en/cats", "/c/en/a_whisker", 2.0),
    ("PartOf", "/c/en/tail/n/wn/animal", "/c/en/cat", 1.0),
    ("PartOf", "/c/en/cat", "/c/en/household", 2.0),
    ("IsA", "/c/en/cat", "/c/en/mammal", 2.0),
    ("IsA", "/c/en/cat", "/c/en/vegetable", 1.0),
    ("IsA", "/c/en/kitten", "/c/en/cat", 2.0),
    ("IsA", "/c/en/cat", "/c/fr/animal", 2.0),
    ("IsA", "/c/fr/cat", "/c/en/table", 2.0),
    ("RelatedTo", "/c/en/cat", "/c/en/dog", 9.0),
    ("HasA", "/c/en/mammal", "/c/en/fur", 1.0),
    ("HasProperty", "/c/en/cat", "/c/en/pickup_trucks", 2.0),
    ("MadeOf", "/c/en/pickup_truck", "/c/en/steel", 1.0),
]
DUMP = "".join(
    f"/a/[/r/{relation}/,{start}/,{end}/]\t/r/{relation}\t{start}\t{end}\t{json.dumps({'weight': weight})}\n"
    for relation, start, end, weight in EDGES
).encode()
CLASSES = ["cat", "pickup_truck"]
EXPECTED = {
    "whisker": [Link("cat", "HasA", "cat", 1)],
    "tail": [Link("cat", "PartOf", "cat", 1)],
    "mammal": [Link("cat", "IsA", "cat", 1)],
    "steel": [Link("pickup_truck", "MadeOf", "pickup truck", 1)],
}


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(sources, "RETRY", sources.RETRY.copy(wait=wait_none()))


@pytest.fixture
def local(tmp_path):
    (tmp_path / "dump.csv").write_bytes(DUMP)
    return tmp_path / "dump.csv"


def api_page(path):
    """EDGES as the API serves them, two to a page."""
    address = urlsplit(path)
    offset = int(parse_qs(address.query)["offset"][0])
    touching = [edge for edge in EDGES if any(f"{node}/".startswith(f"{address.path}/") for node in edge[1:3])]
    edges = [
        {"rel": {"@id": f"/r/{relation}"}, "start": {"@id": start}, "end": {"@id": end}, "weight": weight}
        for relation, start, end, weight in touching[offset : offset + 2]
    ]
    view = {"view": {"nextPage": f"{address.path}?offset={offset + 2}&limit=2"}} if offset + 2 < len(touching) else {}
    return 200 if touching else 404, json.dumps({"edges": edges, **view}).encode()


def test_dumps_and_triples_give_the_same_terms(local, tmp_path):
    (tmp_path / "dump.gz").write_bytes(gzip.compress(DUMP))
    lines = ["\ufeffrelation\thead\ttail\tweight", *("\t".join(map(str, edge)) for edge in reversed(EDGES))]
    (tmp_path / "triples.tsv").write_text("\r\n".join(lines), encoding="utf-8")
    (tmp_path / "saved.csv").write_text(DUMP.decode(), encoding="utf-8-sig")
    for source in (local, tmp_path / "dump.gz", tmp_path / "saved.csv", tmp_path / "triples.tsv"):
        assert list(conceptnet_terms(CLASSES, source).items()) == list(EXPECTED.items())


def test_further_hops_add_to_the_list(local):
    terms = conceptnet_terms(CLASSES, local, hops=2)
    assert list(terms.items()) == [*EXPECTED.items(), ("fur", [Link("cat", "HasA", "mammal", 2)])]


def test_classes_that_find_nothing_are_named_and_take_aliases(local):
    with listening() as heard:
        assert list(conceptnet_terms(["moggy", "pickuptruck"], local)) == ["steel"]
    assert "'moggy'" in heard.warnings and "aliases=" in heard.warnings
    assert conceptnet_terms(["moggy"], local, aliases={"Moggy": "cat"})["tail"] == [Link("moggy", "PartOf", "cat", 1)]
    with pytest.raises(InputError, match="no usable term for 'moggy'"):
        conceptnet_terms(["moggy"], local)
    with pytest.raises(NotFoundError, match="Did you mean 'moggy'"):
        conceptnet_terms(["moggy"], local, aliases={"mogy": "cat"})


def test_only_leading_articles_are_stripped(tmp_path):
    (tmp_path / "t.tsv").write_text("IsA\tseal\ta sea animal\nHasA\tseal\tthe antenna\nHasA\tseal\ttheme\n")
    assert list(conceptnet_terms(["seal"], tmp_path / "t.tsv")) == ["antenna", "theme", "sea animal"]


@pytest.mark.parametrize(
    ("reason", "terms"),
    [
        (None, ["fur", "friendly", "belly", "butterfly", "four-legged animal", "2 leg", "peacock", "knot", "grass"]),
        ("too long", ["big than car"]),
        ("not words", ["four legs\\", "www.example.com", "42"]),
        ("obscene", ["big penis", "shits"]),
        ("negation", ["not mammal", "non-living", "can't fly"]),
        ("adverb", ["often", "usually", "most commonly", "happily", "probably", "only"]),
        ("opinion", ["stupid", "great pets"]),
        ("fragment", ["be domesticate", "very smart", "wonderful thing", "run quickly"]),
        ("misspelt", ["mamals", "beaultiful animal", "anima"]),
    ],
)
def test_cleaning(reason, terms):
    assert {term: objection(term) for term in terms} == dict.fromkeys(terms, reason)


def test_twins():
    twins = ["wing/wings", "foot/feet", "2 leg/two legs", "herbivore/herbivorous", "big beast/large animal"]
    twins += ["seat belt/seatbelt", "four-legged animal/four legs", "fast/fast animal", "predator/predatory creature"]
    others = ["horn/hornet", "two leg/four leg", "car/cart", "domestic animal/domestic bird"]
    assert [pair for pair in twins + others if len(set(map(twin_key, pair.split("/")))) == 1] == twins


@pytest.mark.slow
def test_order_is_the_same_in_every_process(data):
    """In the original code it comes from a set, so it changes with the hash seed."""
    source = data / "conceptnet/triples.tsv"
    code = f"from embedstore.concepts import *; print(list(conceptnet_terms(['cat', 'ship'], {str(source)!r})))"
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    printed = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(list(conceptnet_terms(["cat", "ship"], source)))


def test_real_dump_lines(data):
    path = data / "conceptnet/assertions-sample.csv"
    edges = list(sources.read_edges(path))
    assert Edge("IsA", "assay", "test", 2.0) in edges
    assert all(edge.start.isascii() and (edge.relation != "IsA" or edge.weight > 1) for edge in edges)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"HasA\tcat\tfur\ncat has fur\n", "Line 2"),
        (b"cat\tHasA\tfur\n", "relation comes first"),
        (b"\xff\xfe\x00", "not valid utf-16"),
        (gzip.compress(DUMP)[:-30], "cut short"),
    ],
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=message):
        conceptnet_terms(CLASSES, tmp_path / "bad")


def test_a_large_file_is_scanned_again_only_when_it_changes(local, monkeypatch):
    monkeypatch.setattr(sources, "_WORTH_CACHING", 0)
    with listening():
        assert conceptnet_terms(CLASSES, local) == EXPECTED
        before = local.stat()
        local.write_bytes(DUMP.replace(b"steel", b"metal"))
        os.utime(local, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert "steel" in conceptnet_terms(CLASSES, local)
        os.utime(local, ns=(0, 0))
        assert "metal" in conceptnet_terms(CLASSES, local)


def test_the_official_dump_is_fetched_once_and_only_its_table_is_kept(tmp_path, monkeypatch):
    answers = iter([(503, b""), (200, gzip.compress(DUMP)[:-30]), (200, gzip.compress(DUMP))])
    with serving(lambda path: next(answers)) as (address, asked):
        monkeypatch.setattr(sources, "DUMP_URL", f"{address}/assertions.csv.gz")
        for cause in ("503", "damaged"):
            with pytest.raises(EmbedstoreError, match=f"{cause}.*offline.*source"):
                conceptnet_terms(CLASSES)
        assert conceptnet_terms(CLASSES) == conceptnet_terms(CLASSES) == EXPECTED
    assert len(asked) == 3
    assert [path.suffix for path in (tmp_path / "cache").rglob("*") if path.is_file()] == [".tsv"]


def test_api_pages_retries_and_caches():
    failures = [(502, b"Bad Gateway"), (429, b"")]
    with serving(lambda path: failures.pop() if failures else api_page(path)) as (address, asked):
        assert conceptnet_terms(CLASSES, address) == EXPECTED
    assert not failures and "/c/en/cat?offset=8&limit=2" in asked
    assert conceptnet_terms(CLASSES, address) == EXPECTED  # with the server gone


def test_a_term_that_the_api_cuts_off_is_asked_for_by_relation(monkeypatch):
    """The mock, like the real server, stops at a limit without saying so."""
    monkeypatch.setattr(sources, "_MOST_EDGES", 4)
    crowded = [("Synonym", f"/c/fr/chat_{number}", "/c/en/cat", 1.0) for number in range(4)] + EDGES

    def answer(path):
        address = urlsplit(path)
        query = {key: values[0] for key, values in parse_qs(address.query).items()}

        def matches(relation, start, end, weight):
            if address.path != "/query":
                return any(f"{node}/".startswith(f"{address.path}/") for node in (start, end))
            node, wanted = (start, query["start"]) if "start" in query else (end, query["end"])
            return query["rel"] == f"/r/{relation}" and f"{node}/".startswith(f"{wanted}/")

        edges = [
            {"rel": {"@id": f"/r/{relation}"}, "start": {"@id": start}, "end": {"@id": end}, "weight": weight}
            for relation, start, end, weight in [edge for edge in crowded if matches(*edge)][: sources._MOST_EDGES]
        ]
        return 200, json.dumps({"edges": edges}).encode()

    with serving(answer) as (address, _), listening() as heard:
        assert conceptnet_terms(CLASSES, address) == EXPECTED and not heard.warnings
        monkeypatch.setattr(sources, "_MOST_EDGES", 1)
        sources.ApiGraph(address)("mammal")
    assert "cut off the HasA edges of 'mammal'" in heard.warnings


@pytest.mark.parametrize(
    ("label", "aliases"), [("pickuptruck", {}), ("Pickup-truck", {}), ("ute", {"ute": "pickup truck"})]
)
def test_other_spellings_and_aliases_find_the_same_through_the_api_as_in_a_dump(label, aliases, local):
    with serving(api_page) as (address, _):
        found = [list(conceptnet_terms([label], source, aliases=aliases)) for source in (address, local)]
    assert found == [["steel"], ["steel"]]


def test_recorded_api_pages(data):
    files = {"0": "apples", "20": "apples_1", "40": "apples_2", "60": "apples_3"}
    pages = {offset: (data / f"conceptnet/api/{name}.json").read_bytes() for offset, name in files.items()}
    with serving(lambda path: (200, pages[parse_qs(urlsplit(path).query)["offset"][0]])) as (address, asked):
        found = sources.ApiGraph(address)("apples")
    recorded = [edge for page in pages.values() for edge in json.loads(page)["edges"]]
    properties = [
        edge["end"]["term"] for edge in recorded if edge["@id"].startswith("/a/[/r/HasProperty/,/c/en/apples/")
    ]
    assert len(asked) == 4 and properties
    assert ["/c/en/" + edge.end.replace(" ", "_") for edge in found if edge.relation == "HasProperty"] == properties


@pytest.mark.parametrize(
    ("status", "body", "cause", "requests"),
    [
        (502, b"", "answered 502", 5),
        (404, b"<html>", "answered 404", 1),
        (200, b"<html>", "not a page of edges", 1),
        (200, b'{"edges": [], "view": {"nextPage": "?again"}}', "still goes on", 3),
    ],
)
def test_a_failing_api_names_the_offline_route(status, body, cause, requests, monkeypatch, tmp_path):
    monkeypatch.setattr(sources, "_MOST_PAGES", 3)
    with (
        serving(lambda path: (status, body)) as (address, asked),
        pytest.raises(DownloadError, match=f"{cause}.*offline.*source"),
    ):
        conceptnet_terms(CLASSES, address)
    assert len(asked) == requests and not (tmp_path / "cache").exists()


def test_a_next_page_on_another_server_is_not_followed():
    with serving(api_page) as (other, asked_of_other):
        page = json.dumps({"edges": [], "view": {"nextPage": f"{other}/c/en/cat?offset=0"}}).encode()
        with serving(lambda path: (200, page)) as (address, _), pytest.raises(DownloadError, match="another host"):
            conceptnet_terms(CLASSES, address)
    assert asked_of_other == []


def test_a_silent_api_times_out(monkeypatch):
    monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 0.02)
    released = threading.Event()
    with serving(lambda path: (released.wait(30), api_page(path))[1]) as (address, _):
        with pytest.raises(DownloadError, match="timed out"):
            conceptnet_terms(CLASSES, address)
        released.set()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("HasA\tcafé\tterrace\rPartOf\twing\tbird", "utf-16"),
        ("relation;head;tail\r\nHASA ;cafe\u0301;terrace\r\n;;\r\n partof;wing;bird\r\n", "utf-8-sig"),
        ('# from "our, own" notes\nHasA\tcafé\tterrace\nHasA\tdog\t\nPartOf\twing\tbird\n', "utf-8"),
        ('"HasA","café","terrace"\n"PartOf","wing","bird"\n', "utf-8"),
        ('"HasA"\t"café"\t"terrace"\n"PartOf"\t"wing"\t"bird"\n', "utf-8"),
    ],
)
def test_triples_as_spreadsheets_save_them(tmp_path, text, encoding):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert list(sources.read_edges(tmp_path / "t.csv")) == [
        Edge("HasA", "café", "terrace"),
        Edge("PartOf", "wing", "bird"),
    ]
