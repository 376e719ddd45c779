import numpy as np
import pytest

from embedstore import Store
from embedstore.concepts import ESC10_ATTRIBUTES, name_key
from embedstore.concepts.cav.attributes import CUB_TABLE, by_majority, koh_minimum, read_marks, table_pools
from embedstore.errors import EmbedstoreError, InputError
from tests.embedstore.concepts.support import embeddings, ingest_vectors, listening

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")

ANIMALS = embeddings(np.eye(3), [("cat",), ("sea_gull",), ("bat",)])


def rows(pools):
    """Each attribute's rows as a string: + for, - against, ? unknown."""
    return {name: "".join(np.select([pool.positive, pool.negative], ["+", "-"], "?")) for name, pool in pools.items()}


def read(tmp_path, name, text, data=ANIMALS):
    (tmp_path / name).write_text(text)
    return rows(table_pools(data, read_marks(tmp_path / name)))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("wide.csv", "class,fur,wings\ncat,1,0\nsea_gull,0,1\nbat,1,1\n"),
        ("words.csv", "animal;fur;wings\nCats;yes;no\nSea gull;No;TRUE\nbat;0.8;y\n"),
        ("ticks.csv", "label,fur,wings\ncat,x,\nsea_gull,,x\nbat,x,x\n"),
        ("long.csv", "label,attribute\ncat,fur\nsea_gull,wings\nbat,fur\nbat,wings\n"),
        (
            "verdicts.tsv",
            "class\tattribute\tpresent\ncat\tfur\t1\nsea_gull\tfur\t0\nbat\tfur|wings\t1\nsea_gull\twings\t1",
        ),
        ("items.csv", "fur,wings,id\n1,-1,i0000\n-1,1,i0001\n1,1,i0002\n"),
        ("lists.yaml", "cat: [fur]\nsea gull: wings\nbat: [fur, wings]\n"),
        ("flags.yml", "cat: {fur: yes, wings: no}\nsea_gull: {fur: 0, wings: 1}\nbat: {fur: true, wings: true}\n"),
        ("inverted.json", '{"fur": ["cat", "bat"], "wings": ["sea_gull", "bat"]}'),
    ],
)
def test_every_form_of_table_says_the_same(tmp_path, name, text):
    assert read(tmp_path, name, text) == {"fur": "+-+", "wings": "-++"}


def test_what_the_table_does_not_say_stays_unknown(tmp_path):
    assert read(tmp_path, "t.csv", "class,fur\ncat,1\nsea_gull,0\nbat,\n") == {"fur": "+-?"}
    assert read(tmp_path, "t.csv", "class,fur\ncat,1\nsea_gull,\nbat,?\n") == {"fur": "+-?"}
    with listening() as heard:
        assert read(tmp_path, "t.yaml", "cat: [fur]\nsea_gull: []\ndodo: [fur]") == {"fur": "+-?"}
    assert "'dodo'" in heard.warnings


def test_yaml_keys_stay_text(tmp_path):
    data = embeddings(np.eye(2), [("no",), ("007",)])
    assert read(tmp_path, "t.yaml", "no: [on]\n007: []", data) == {"on": "+-"}


def test_an_item_with_several_labels_has_the_attributes_of_any(tmp_path):
    data = embeddings(np.eye(3), [("cat", "gull"), ("gull",), ("gull", "rock")])
    assert read(tmp_path, "t.yaml", "cat: [fur]\ngull: []", data) == {"fur": "+--"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "class,fur\ncat,1\nbat,plenty\n", "'plenty' for 'fur' on line 3"),
        ("t.csv", "class,fur\ncat,1\ncat,0\n", "Line 3 .* contradicts"),
        ("t.csv", "class,fur\ncow,1\nhen,0\n", "neither classes"),
        ("t.csv", "class,fur\ncat,0\n", "no attribute as present"),
        ("t.yaml", "- cat\n- bat", "must map each class"),
        ("t.yaml", "cat: [fur", "Correct its syntax"),
        ("t.yaml", "cat: fur, paws", r"in brackets: \[fur, paws\]"),
        ("t.yaml", "cat: [[fur]]", "nests too deeply"),
        (CUB_TABLE, "0 100", "classes.txt is missing"),
    ],
)
def test_bad_tables(tmp_path, name, text, message):
    with pytest.raises(EmbedstoreError, match=message):
        read(tmp_path, name, text)


def test_metadata_negatives_are_only_the_absent_where_those_are_given(tmp_path):
    """As in Derm7pt, where an atypical network is no negative for a typical one, and `val` rows count too."""
    store = Store(tmp_path / "store")
    metadata = [
        {"attributes": ["typical"], "absent": []},
        {"attributes": ["atypical"], "absent": []},
        {"attributes": [], "absent": ["typical", "atypical"]},
        {"attributes": "typical|veil"},
        {"attributes": ["typical"], "absent": []},
        {},
    ]
    splits = ["train", "val", "train", "train", "test", "train"]
    ingest_vectors(store, "derm", np.eye(6), splits=splits, metadata=metadata)
    bank = store.concepts.from_attributes()
    assert {name: (facts["positives"], facts["negatives"]) for name, facts in bank.details.items()} == {
        "atypical": (["i0001"], ["i0002", "i0003"]),
        "typical": (["i0000", "i0003"], ["i0002"]),
    }


def test_majority_vote_denoises_and_drops_rare_attributes():
    data = embeddings(np.eye(12), [(label,) for label in "aaabbbcccddd"])
    marks = {"shared": "++-+++--+---", "rare": "+++------+--", "usual": "+++++++++---"}
    pools = table_pools(
        data, {id: {name: marks[name][row] == "+" for name in marks} for row, id in enumerate(data.ids)}
    )
    assert rows(by_majority(data, pools, 2)) == {"shared": "++++++------"}
    with pytest.raises(InputError, match="Lower `min_classes`"):
        by_majority(data, pools, 3)
    assert [koh_minimum(classes) for classes in (200, 100, 20)] == [10, 5, 2]


def test_cubs_table_is_joined_on_ids_that_start_at_one(data):
    path = data / "cub/CUB_200_2011/attributes" / CUB_TABLE
    marks = read_marks(path)
    np.testing.assert_array_equal([list(row.values()) for row in marks.values()], np.loadtxt(path)[:20] >= 50)
    assert marks["001.Black_footed_Albatross"]["has_bill_shape::hooked_seabird"]


def test_no_esc10_attribute_is_a_class_or_another_attribute():
    marks = read_marks(ESC10_ATTRIBUTES)
    owners = {
        name: frozenset(label for label in marks if name in marks[label]) for row in marks.values() for name in row
    }
    assert len(marks) == 10 and all(2 <= len(labels) <= 8 for labels in owners.values())
    assert len(set(owners.values())) == len(owners)


def test_decimal_commas_and_decomposed_accents(tmp_path):
    (tmp_path / "a.csv").write_text("class;furry\ndog;0,9\ncafe\u0301;0,2\n", encoding="utf-8")
    marks = read_marks(tmp_path / "a.csv")
    assert {name_key(key): row for key, row in marks.items()} == {"dog": {"furry": True}, "café": {"furry": False}}
