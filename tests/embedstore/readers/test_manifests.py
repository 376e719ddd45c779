import csv
import io
import json
import random
import unicodedata
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from embedstore import limits
from embedstore.errors import InputError, LimitError, NotFoundError
from embedstore.readers import read_lines, read_source, read_table
from tests.embedstore.readers.builders import failures_of, heard, items_of, summary, write, write_media

CLEAN = "path,label,split\ncat/1.jpg,café,train\ndog/a b.jpg,007,test\ndog/é.png,café|007,val\n"
EXPECTED = {"cat/1.jpg": (("café",), "train"), "dog/a b.jpg": (("007",), "test"), "dog/é.png": (("café", "007"), "val")}
HEADER, BODY = CLEAN.split("\n", 1)
ROWS = [line.split(",") for line in CLEAN.splitlines()]

FORMS = {
    "clean": CLEAN,
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in (";", "\t", " , ", ", ")},
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", ",,\n", "\n\n,,\n")},
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "header case": " PATH , Label,Split \n" + BODY,
    "synonyms": "File Name,Class,Subset\n" + BODY,
    "unknown path name": "Bild,label,split\n" + BODY,
    "no header": BODY,
    "title": "Pets, 2024\nExported by:,Ann,today\n\n" + CLEAN,
    "file name in the title": "Labels of *.jpg\n" + CLEAN,
    "padded title": "Labels;;\n;;\n" + CLEAN.replace(",", ";"),
    "title without header": "Pets\n" + BODY,
    "indented table": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "data frame index": "".join(
        f"{index},{line}\n" for index, line in zip(["", 0, 1, 2], CLEAN.splitlines(), strict=True)
    ),
    "quoted": "\n".join(" , ".join(f'"{cell}"' for cell in row) for row in ROWS),
    "backslashes": CLEAN.replace("/", "\\"),
    "dot paths": CLEAN.replace("\ndog", "\n./cat/../dog"),
    "other case": CLEAN.replace("cat/1.jpg", "CAT/1.JPG").replace("train", "Training"),
    "no extensions": CLEAN.replace(".jpg", "").replace(".png", ""),
    "decomposed": unicodedata.normalize("NFD", CLEAN),
    "joined files": CLEAN.replace("\ndog/é", f"\n\ufeff{HEADER}\ndog/é"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "excel text": CLEAN.replace(",007,", ',="007",'),
    "printed list": CLEAN.replace("café|007", "\"['café', '007']\""),
    "0/1 columns": "path,café,007,split,notes\ncat/1.jpg,1,0,train,ok\ndog/a b.jpg,,TRUE,test\ndog/é.png,1.0,x,val\n",
    "json lines": "\n".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:]),
    "json list": json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]], indent=1),
}


@pytest.fixture
def manifest(tmp_path):
    write_media(tmp_path, *EXPECTED)
    with heard():
        yield lambda content, name="manifest.csv": write(tmp_path / name, content)


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(manifest, form):
    assert summary(manifest(FORMS[form])) == EXPECTED


def test_absolute_paths_and_the_folder_itself(manifest, tmp_path):
    manifest(CLEAN.replace("\ndog", f"\n{tmp_path}/dog"))
    assert summary(tmp_path) == summary(tmp_path / "dog/..") == EXPECTED
    assert read_source(tmp_path).name == tmp_path.name


def test_parquet(manifest, tmp_path):
    labels = [list(labels) for labels, _ in EXPECTED.values()]
    columns = {"path": list(EXPECTED), "labels": labels, "split": ["train", "test", "val"], "box": [[0.5], [], None]}
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    assert summary(tmp_path / "rows.parquet") == EXPECTED
    assert items_of(tmp_path / "rows.parquet")["cat/1.jpg"].metadata == {"box": [0.5]}


def test_a_workbook_is_read_as_excel_shows_it(manifest, tmp_path):
    path = tmp_path / "rows.xlsx"
    book = save_workbook(path, About=[["Made in 2024"]], Data=[["Pets"], [], *ROWS])
    book["Data"]["B5"], book["Data"]["B5"].number_format = 7, "000"
    book.save(path)
    assert summary(path) == EXPECTED
    save_workbook(path, Old=ROWS[:2], New=ROWS)
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet"):
        read_source(path)
    assert summary(path, sheet="New") == EXPECTED


AMBIGUOUS = [  # the text, the flag that its error names, the option that settles it, and the first row's labels then
    ("path,label\ncat/1.jpg,a;b\n", "--label-separator", {"label_separator": ";"}, ("a", "b")),
    ('path,label\ncat/1.jpg,"a, b"\ndog/é.png,a\n', "--label-separator", {"label_separator": "|"}, ("a, b",)),
    (
        "path,tags\ncat/1.jpg,a b\ndog/é.png,a\ndog/a b.jpg,b\n",
        "--label-separator",
        {"label_separator": " "},
        ("a", "b"),
    ),
    ("path,class,category\ncat/1.jpg,a,b\n", "--label-column", {"label_column": "Category"}, ("b",)),
    ("path,breed\ncat/1.jpg,a\n", "--unlabelled", {"unlabelled": True}, ()),
    ("path,x,y\ncat/1.jpg,5,7\n", "--unlabelled", {"unlabelled": True}, ()),
    ("path,a,b,c,age\ncat/1.jpg,1,0,1,7\n", "FIRST..LAST", {"label_column": ["a..c"]}, ("a", "c")),
    ("image,file,label\ndog/é.png,cat/1.jpg,a\n", "--path-column", {"path_column": "file"}, ("a",)),
    ("path,label,split\ncat/1.jpg,a,3\n", "--split-column", {"split_column": ""}, ("a",)),
    ("path,label\ncat/1.jpg,a\n".replace(",", "~"), "--delimiter", {"delimiter": "~"}, ("a",)),
    ("path,label\ncat/1.jpg,é\n".encode("cp1252") + "x,é".encode(), "--encoding", {"encoding": "cp1252"}, ("é",)),
]


@pytest.mark.parametrize(("text", "flag", "options", "labels"), AMBIGUOUS)
def test_an_ambiguous_file_names_the_flag_that_settles_it(manifest, text, flag, options, labels):
    with pytest.raises(InputError, match=flag):
        read_source(manifest(text))
    assert items_of(manifest(text), **options)["cat/1.jpg"].labels == labels


@pytest.mark.parametrize("label", ["tench, Tinca tinca", "NA", "null", "1.10", "1e3", "TRUE", "sea lion"])
def test_labels_and_ids_stay_as_typed(manifest, label):
    assert summary(manifest(f'id,path,label\n"{label}",cat/1.jpg,"{label}"\n')) == {label: ((label,), None)}


def test_json_numbers_stay_as_typed_and_further_columns_are_kept(manifest):
    row = '{"id": 1.10, "path": "cat/1.jpg", "label": 3, "patient": 7, "size": [1.5, NaN], "attributes": "a|b"}'
    item = items_of(manifest(row, "rows.jsonl"))["1.10"]
    assert (item.labels, item.group, item.metadata) == (
        ("3",),
        "7",
        {"patient": 7, "size": [1.5, None], "attributes": ["a", "b"]},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN + "\n.\\cat\\1.jpg,dog,test\n", "'cat/1.jpg' twice, on lines 4 and 8"),
        ('id,path,label\n7,cat/1.jpg,"a\nb"\n7,dog/é.png,b\n', "'7' twice, on lines 2 and 4"),
        ("id,path,label\n,cat/1.jpg,a\n", "line 2 has no id"),
        ("path,label\ncat/1.jpg,a,b\ndog/é.png,a,b\n", "line 2 has 3 cells"),
        ('path,label\ncat/1.jpg,"a\ndog/é.png,b\n', "line 2 has a stray or unclosed quote"),
        (CLEAN.replace("test", "tset"), "line 3 has the split 'tset'"),
        ("path,label,label\ncat/1.jpg,a,b\n", "two columns named 'label'"),
        ("path,a,b\n" + "".join(f"{n}.jpg,1,{n // 9 * 7}\n" for n in range(10)), "line 11 has '7' in 'b'"),
        ('{"path": "cat/1.jpg"}\n{"path": \n', "line 2 is not JSON"),
        (HEADER, "no rows"),
    ],
)
def test_a_bad_row_is_named_by_its_line(manifest, text, message):
    with pytest.raises(InputError, match=message):
        read_source(manifest(text))


def test_a_missing_file_fails_alone_and_shifts_nothing(manifest):
    path = manifest(f"{HEADER}\ngone.jpg,x,train\n,y,test\n{BODY}")
    assert summary(path) == EXPECTED
    assert list(failures_of(path).values()) == [
        "manifest.csv, line 2 names 'gone.jpg', but there is no such file.",
        "manifest.csv, line 3 names no file. Fill it in.",
    ]


def test_a_short_first_row_without_a_header_is_no_title(manifest):
    found = summary(manifest("cat/1.jpg,\ndog/a b.jpg,dog\ndog/é.png,dog\n"))
    assert [labels for labels, _ in found.values()] == [(), ("dog",), ("dog",)]


def test_a_name_that_fits_two_files_is_not_guessed(manifest, tmp_path):
    write_media(tmp_path, "cat/1.png")
    assert list(failures_of(manifest(CLEAN.replace("1.jpg", "1")))) == ["cat/1"]


def test_files_elsewhere(manifest, tmp_path):
    assert read_source(manifest("file,label\n1.jpg,a\n")).root == tmp_path / "cat"
    path = manifest(CLEAN, "tables/rows.csv")
    with pytest.raises(NotFoundError, match=r"None of the 3 files.*--root"):
        read_source(path)
    assert summary(path, root=tmp_path) == EXPECTED


@pytest.mark.parametrize(("encoding", "label"), [("shift_jis", "自動車"), ("cp1251", "кошка"), ("cp1252", "Größe")])
def test_an_encoding_that_is_only_a_guess_is_asked_for(manifest, encoding, label):
    path = manifest(f"path,label\ncat/1.jpg,{label}\n".encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        read_source(path)
    assert summary(path, encoding=encoding) == {"cat/1.jpg": ((label,), None)}


def test_empty_labels_are_pointed_out(manifest):
    with heard() as messages:
        read_source(manifest("path,label\ncat/1.jpg,café\ndog/a b.jpg,\n"))
    assert "get no label: 1" in messages[0]


def test_limits(manifest, tmp_path, monkeypatch):
    with pytest.raises(LimitError, match="Line 2"):
        read_source(manifest("path\n" + "x" * (limits.MAX_LINE_CHARACTERS + 1)))
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", bytes(10**6))
    with pytest.raises(LimitError, match="would unpack"):
        read_table(tmp_path / "bomb.xlsx")


CELLS = st.text("ab7é猫 ,;|\t\"'\n.-", max_size=8).map(str.strip)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    rows=st.lists(st.tuples(CELLS.filter(bool), CELLS, CELLS), min_size=1, max_size=6),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_csv_writes_comes_back(tmp_path_factory, rows, delimiter, encoding, end):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end).writerows([("id", "label", "note"), *rows])
    path = write(tmp_path_factory.getbasetemp() / "round-trip.csv", text.getvalue().encode(encoding))
    assert [tuple(cells.values()) for _, cells in read_table(path, expect=["id", "label"])] == rows


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("rows", [[["a.jpg", "1,5", "x;y"]], [["my pic.jpg"], ["b.jpg"]]])
def test_without_a_header_other_marks_in_cells_are_text(manifest, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    assert [list(cells.values()) for _, cells in read_table(manifest(text.getvalue()))] == rows


@pytest.mark.parametrize("delimiter", ",;\t")
def test_rows_that_hide_their_delimiter_ask_for_it(manifest, tmp_path, delimiter):
    write_media(tmp_path, "o'k.jpg")
    path = manifest(delimiter.join(["o'k.jpg", "it's|b"]))
    with pytest.raises(InputError, match="--delimiter"):
        read_source(path)
    assert summary(path, delimiter=delimiter) == {"o'k.jpg": (("it's", "b"), None)}


WORDS = ["whiskers", "café table", "black, shiny", "007", "whiskers"]
LINES = "\n".join(WORDS) + "\n"
QUOTED = LINES.replace("black, shiny", '"black, shiny"')
LISTS = {
    "plain.txt": LINES,
    "notepad.txt": LINES.replace("\n", " \r\n\r\n").encode("utf-16"),
    "comments.txt": "\ufeff# parts\n" + LINES,
    "titled.txt": "My list\n\nConcept\n" + LINES,
    "column.csv": QUOTED,
    "headed.csv": "Pets;\nConcept;\n" + LINES.replace("\n", ";\n"),
    "table.txt": "class,concept\n" + "".join(f"cat,{line}\n" for line in QUOTED.splitlines()),
    "list.json": json.dumps(WORDS),
}


@pytest.mark.parametrize("name", LISTS)
def test_every_form_of_list_gives_the_same_entries(manifest, name):
    assert read_lines(manifest(LISTS[name], name)) == WORDS


@pytest.mark.parametrize("header", [[], [["Concepts"]]])
def test_a_list_in_a_workbook(tmp_path, header):
    save_workbook(tmp_path / "list.xlsx", Words=[*header, *([word] for word in WORDS)])
    assert read_lines(tmp_path / "list.xlsx") == WORDS


@pytest.mark.parametrize(
    ("text", "message"), [("\n \n", "no entries"), ("fur, paw, tail", "on one line"), ("fur;cat\npaw;dog", "Head the")]
)
def test_a_list_that_is_not_one_is_refused(manifest, text, message):
    with pytest.raises(InputError, match=message):
        read_lines(manifest(text, "list.txt"))


def test_real_voc_and_esc10(data):
    with (data / "voc2007/manifest.csv").open() as file:
        expected = {row["path"]: (tuple(row["labels"].split("|")), row["split"]) for row in csv.DictReader(file)}
    assert summary(data / "voc2007") == expected
    boxes = items_of(data / "voc2007")["images/000005.jpg"].metadata["boxes"]
    assert boxes[0] == {"label": "chair", "box": [157, 126, 194, 202]}
    clips = items_of(data / "esc10", test_fold=[2]).values()
    assert len(clips) == 400 and all((clip.split == "test") == (clip.metadata["fold"] == "2") for clip in clips)


def test_folds_are_numbers(tmp_path):
    names = [f"{number}.jpg" for number in range(5)]
    write_media(tmp_path, *names)
    rows = [f"{name},a,{fold}" for name, fold in zip(names, ["5", "5.0", "05", "Fold 5", "1"], strict=True)]
    path = write(tmp_path / "MANIFEST.CSV", "\n".join(["path,label,fold", *rows]))
    assert [item.split for item in items_of(tmp_path, test_fold=[5]).values()] == ["test"] * 4 + ["train"]
    write(path, path.read_text().replace("5.0", "#REF!"))
    with pytest.raises(InputError, match="line 3 has the fold '#REF!'"):
        items_of(path, test_fold=[5])


def test_missing_value_that_became_a_label_is_reported_and_kept(tmp_path):
    write_media(tmp_path, "1.jpg", "2.jpg")
    path = write(tmp_path / "m.csv", "path,label,group\n1.jpg,cat,Zo\u00e9\n2.jpg,NA,Zoe\u0301\n")
    with pytest.warns(UserWarning, match="'NA' is read as a label"):
        items = items_of(path).values()
    assert [(item.labels, item.group) for item in items] == [(("cat",), "Zo\u00e9"), (("NA",), "Zo\u00e9")]


@pytest.mark.parametrize("cell", ["[3, 07]", "[ 3 07]", "('3', '07')", "{'3', '07'}", "['3' '07']"])
def test_lists_as_python_prints_them(tmp_path, cell):
    write_media(tmp_path, "1.jpg", "2.jpg")
    path = write(tmp_path / "m.csv", f'path,label\n1.jpg,"{cell}"\n2.jpg,[draft]\n')
    assert [item.labels for item in items_of(path).values()] == [("3", "07"), ("[draft]",)]


@pytest.mark.parametrize("lists", [([0, 1, 0], [1, 1, 1]), ([0.0, 1.0], [1.0, 0.0]), ("[0. 1. 0.]", "[1. 0. 0.]")])
def test_lists_of_flags_are_not_the_labels_0_and_1(tmp_path, lists):
    write_media(tmp_path, "0.jpg", "1.jpg")
    rows = [json.dumps({"path": f"{number}.jpg", "label": label}) for number, label in enumerate(lists)]
    with pytest.raises(InputError, match="lists of 0 and 1"):
        items_of(write(tmp_path / "m.jsonl", "\n".join(rows)))


@pytest.mark.parametrize(
    ("column", "options", "splits"),
    [
        ("is_test", {}, ["test", "train"]),
        ("Is Train", {}, ["train", "test"]),
        ("is_valid", {"split_column": "is_valid"}, ["val", "train"]),
    ],
)
def test_split_from_a_column_of_flags(tmp_path, column, options, splits):
    write_media(tmp_path, "1.jpg", "2.jpg")
    path = write(tmp_path / "m.csv", f"path,train,bus,{column}\n1.jpg,1,0,True\n2.jpg,0,1,0\n")
    assert list(summary(path, **options).values()) == list(zip([("train",), ("bus",)], splits, strict=True))


@pytest.mark.parametrize("prefix", ["/mnt/upload/7/", "C:\\Users\\ann\\", "export/", "../old/"])
def test_paths_from_another_machine_are_found_by_their_endings(manifest, tmp_path, prefix):
    write_media(tmp_path, "dog/1.jpg")
    path = manifest(CLEAN.replace("\ncat", f"\n{prefix}cat").replace("\ndog", f"\n{prefix}dog"), "tables/rows.csv")
    assert summary(path, root=tmp_path) == EXPECTED


@pytest.mark.parametrize(
    "lost",
    [["/x/dog/1.jpg"], ["/x/2.jpg"], ["/x/1.jpg", "/y/1.jpg"], ["fox/1.jpg"]],
    ids=["class", "two", "one", "gone"],
)
def test_an_ending_that_could_be_another_file_is_not_guessed(manifest, tmp_path, lost):
    write_media(tmp_path, "cat/2.jpg", "dog/2.jpg")
    path = manifest("\n".join(["path,label", "dog/é.png,a", *(f"{name},b" for name in lost)]))
    assert list(failures_of(path, root=tmp_path)) == lost


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_short_lists_of_odd_words_keep_their_encoding(manifest, encoding):
    words, draw = ["café", "naïve’s", "Größe", "€5", "œuf", "Å", "007", "1.jpg"], random.Random(0)
    for _ in range(20):
        entries = draw.sample(words, draw.randint(1, 4))
        assert read_lines(manifest("".join(f"{entry}\r\n" for entry in entries).encode(encoding), "l.txt")) == entries
