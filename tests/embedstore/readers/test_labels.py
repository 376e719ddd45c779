"""Labels and splits in the forms that public datasets and labelling tools write."""

import json

import pytest

from embedstore.errors import EmbedstoreError, InputError, listing, not_found
from embedstore.readers import read_source
from tests.embedstore.readers.builders import failures_of, heard, items_of, summary, write, write_media


@pytest.fixture
def table(tmp_path):
    """Writes a header and rows below it. Each row gets the next of the files 0.png, 1.png and so on."""
    write_media(tmp_path, *(f"{number}.png" for number in range(4)))

    def written(header, *rows, mark=","):
        lines = [f"path{mark}{header}", *(f"{number}.png{mark}{row}" for number, row in enumerate(rows))]
        return write(tmp_path / "list.txt", "\n".join(lines))

    with heard() as written.messages:
        yield written


def labels(path, **options):
    return ["|".join(item.labels) for item in items_of(path, **options).values()]


def splits(path, **options):
    return [item.split for item in items_of(path, **options).values()]


@pytest.mark.parametrize("column", ["split", "partition"])
def test_numbered_splits(table, column):
    assert splits(table(f"label,{column}", "a,2", "a,0", "a,1.0")) == ["test", "train", "val"]
    assert "as train, val and test" in table.messages[-1]
    two_codes = table(f"label,{column}", "a,0", "a,1")
    with pytest.raises(InputError, match="--split-names"):
        read_source(two_codes)
    assert splits(two_codes, split_names="1=train,0=test") == ["test", "train"]


def test_codes_are_judged_over_the_whole_table(table, monkeypatch):
    monkeypatch.setattr("embedstore.readers.tables.grid.batch_rows", lambda columns: 1)
    assert splits(table("label,partition", "a,0", "a,1", "a,2")) == ["train", "val", "test"]
    with pytest.raises(InputError, match="--uncertain"):
        read_source(table("a,b", "1,-1", "0,1"))


def test_a_numbered_stage_is_no_split(table):
    assert splits(table("label,stage", "a,0", "a,1", "a,2")) == [None] * 3


@pytest.mark.parametrize("names", ["land,water", "1=water, 0=land", ["land", "water"], {0: "land", 1: "water"}, None])
def test_coded_labels_get_names_in_waterbirds_form(table, tmp_path, names):
    header = "img_id,img_filename,y,split,place,place_filename\n"
    path = write(
        tmp_path / "metadata.csv", header + "".join(f"{n},{n}.png,{n % 2},{n},1,/o/{n}.jpg\n" for n in range(3))
    )
    items = items_of(path, label_names=names or write(tmp_path / "names.txt", "land\nwater\n")).values()
    assert [(*item.labels, item.split) for item in items] == [("land", "train"), ("water", "val"), ("land", "test")]
    assert {item.metadata["place"] for item in items} == {"1"}


@pytest.mark.parametrize(("names", "message"), [("a,b", "has the label '2'"), ("1=a,1=b", "each code one name")])
def test_names_that_do_not_fit_are_refused(table, names, message):
    with pytest.raises(InputError, match=message):
        items_of(table("label", "1", "2"), label_names=names)


@pytest.mark.parametrize("options", [{}, {"label_column": "hat..scarf"}])
def test_one_and_minus_one_are_present_and_absent(table, options):
    assert labels(table("hat,scarf", "1,-1", "−1,1.0", "-1,-1"), **options) == ["hat", "scarf", ""]


@pytest.mark.parametrize("absent", ["0.0", ""])
def test_minus_one_beside_zero_or_a_blank_is_uncertain(table, absent):
    path = table("a,b", f"1.0,{absent}", "-1.0,1.0")
    with pytest.raises(InputError, match=r"line 3 has '-1.0' in 'a'.*--uncertain"):
        read_source(path)
    found = [labels(path, uncertain=choice) for choice in ("present", "absent", "skip")]
    assert found == [["a", "a|b"], ["a", "b"], ["a"]]
    assert labels(path, label_column="a", uncertain="absent") == ["1.0", "0.0"]


@pytest.mark.parametrize("label", [{"choices": ["cat", "dog"]}, [{"name": "cat"}, {"name": "dog"}]])
def test_labels_inside_an_object(table, tmp_path, label):
    assert labels(write(tmp_path / "list.json", json.dumps([{"image": "0.png", "label": label}]))) == ["cat|dog"]
    assert labels(table("label", json.dumps(label), repr(label), mark="\t")) == ["cat|dog"] * 2


@pytest.mark.parametrize("label", [{"cat": True}, {"label": "cat", "score": 0}, [[1, 2]], {"choices": [{"x": 1}]}, {}])
def test_any_other_object_is_an_error(table, tmp_path, label):
    records = write(tmp_path / "list.json", json.dumps([{"image": "0.png", "label": label}]))
    for path in (records, table("label", json.dumps(label), mark="\t")):
        with pytest.raises(InputError, match="cannot be read as labels"):
            read_source(path)


def test_one_row_for_each_label(table, tmp_path):
    path = write(
        tmp_path / "long.csv", "path,label,by\n0.png,cat,ann\n1.png,dog,ann\n./0.png,sofa,bo\n9.png,a,\n9.png,b,"
    )
    assert labels(path) == ["cat|sofa", "dog"] and "gets the labels of all its rows" in table.messages[0]
    assert items_of(path)["0.png"].metadata == {"by": ["ann", "bo"]} and list(failures_of(path)) == ["9.png"]
    with pytest.raises(InputError, match="'confidence' may say whether the label applies"):
        read_source(write(path, "path,label,confidence\n0.png,cat,1\n0.png,dog,0\n"))
    write(path, "id,path,label\n1,0.png,cat\n2,0.png,dog\n")
    assert labels(path) == ["cat", "dog"] and "--id-column ''" in table.messages[-1]
    assert labels(path, id_column="") == ["cat|dog"]


@pytest.mark.parametrize("mark", [" ", "\t", ",", "  "])
@pytest.mark.parametrize("rows", [["cat", "cat|sofa|rug", "", "dog"], ["0|1", "1", "0"], ["cat|sofa", "dog", "dog"]])
def test_a_path_followed_by_any_number_of_labels(table, tmp_path, mark, rows):
    lines = [f"{number}.png|{row}".rstrip("|").replace("|", mark) for number, row in enumerate(rows)]
    assert labels(write(tmp_path / "list.txt", "\n".join(lines))) == rows


def test_names_in_several_columns(table):
    assert labels(table("first,second", "cat,sofa", "dog,"), label_column="first..second") == ["cat|sofa", "dog"]


SENTENCES = [
    ['"Come in, she said', "It rained", 'and left"', 'A 12" record'],
    ['"Never closed', "b", "c", "d"],
    ['"Yes" she said', '"', '""Two', '"No," he said, "never"'],
]


@pytest.mark.parametrize("sentences", SENTENCES)
def test_a_quote_between_tabs_is_text(table, sentences):
    path = table("text\tlabel", *(f"{text}\t{label}" for text, label in zip(sentences, "wxyz", strict=True)), mark="\t")
    found = [(item.metadata["text"], *item.labels) for item in items_of(path).values()]
    assert found == list(zip(sentences, "wxyz", strict=True))


def test_quoted_cells_of_a_spreadsheet_beside_stray_quotes(table):
    path = table("text\tlabel", '"open\tw', '"two\nlines\tand ""more"""\tx', mark="\t")
    assert [item.metadata["text"] for item in items_of(path).values()] == ['"open', 'two\nlines\tand "more"']


def test_stray_quotes_between_commas_never_swallow_a_row(table):
    with pytest.raises(InputError, match="line 2 has a stray"):
        read_source(table("text,label", '"Come in,a', 'and left",b'))


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000,
        "[" * 100_000 + "]" * 100_000,
        '{"path": "0.png", "label": ' + "[" * 500 + "]" * 500 + "}",
        "long name " * 10_000 + ",b\n1,2",
        "path,label,split\n0.png,a," + "x " * 50_000,
    ],
    ids=range(5),
)
@pytest.mark.parametrize("name", ["list.json", "list.csv"])
def test_an_error_quotes_only_a_short_piece(table, tmp_path, text, name):
    with pytest.raises(EmbedstoreError) as raised:
        read_source(write(tmp_path / name, text))
    assert len(str(raised.value)) < 500


def test_every_error_is_short_and_keeps_its_remedy():
    long = "x y" * 50_000
    assert len(listing([long])) < 110 and len(str(not_found("class", long, [long + "z"]))) < 300
    assert str(InputError(f"It has {long}. Remove it.")).endswith(". Remove it.") and len(str(InputError(long))) == 2000


def test_a_table_of_class_names_that_was_sorted_by_name_keeps_its_numbers(tmp_path):
    write(write_media(tmp_path, "a.jpg", "b.jpg") / "labels.csv", "path,label\na.jpg,0\nb.jpg,1\n")
    names = write(tmp_path / "names.csv", "index,class\n1,ant\n0,bee\n")
    with pytest.warns(UserWarning, match="order of their numbers"):
        assert summary(tmp_path / "labels.csv", label_names=names) == {
            "a.jpg": (("bee",), None),
            "b.jpg": (("ant",), None),
        }
