import json

import pytest

from embedstore.concepts import Knowledge, read_words, vocabulary_entries
from embedstore.concepts.knowledge import _built_in
from embedstore.concepts.words import name_key
from embedstore.errors import InputError


def test_a_noun_inherits_all_but_what_it_denies():
    (penguin,) = Knowledge().of("Penguins")
    assert {"flippers", "webbed feet", "beak"} <= set(penguin.own) and {"ice", "sea"} <= set(penguin.settings)
    assert not {"flying", "perching", "not flying"} & set(penguin.own)


def test_what_only_some_kinds_have_is_kept_apart_and_can_be_denied():
    knowledge = Knowledge(extra={"bird": {"auk": "maybe tufted, not red feathers"}})
    (auk,) = knowledge.of("auk")
    assert {"tufted", "blue feathers"} <= set(auk.varying) - set(auk.own) and "red feathers" not in auk.varying
    assert "tufted" in knowledge.words() and not {"maybe tufted", "not red feathers"} & knowledge.words()


@pytest.mark.parametrize(
    ("label", "nouns"),
    [
        ("200.Imaginary_Albatross", ["albatross"]),
        ("maple_tree", ["maple"]),
        ("sea lion", ["sea lion"]),
        ("hot_dog", ["hot dog"]),
        ("tench, Tinca tinca", ["tench"]),
        ("Tomato___Late_blight", ["blight"]),
        ("automobile", ["car"]),
        ("crane", ["crane (bird)", "crane (machine)"]),
        ("17", []),
    ],
)
def test_class_names_are_found_as_datasets_write_them(label, nouns):
    assert [sense.noun for sense in Knowledge().of(label)] == nouns


@pytest.mark.parametrize(
    ("source", "sound", "action"),
    [("dog", "dog_bark", "barking"), ("fire", "fire_crackling", "crackling"), ("clock", "clock_tick", "ticking")],
)
def test_an_action_explains_its_source_but_not_a_class_that_is_named_after_it(source, sound, action):
    (of_source,), (of_sound,) = (Knowledge("audio").of(label) for label in (source, sound))
    assert action in of_source.own and action not in of_sound.own and len(of_sound.own) > 4


@pytest.mark.parametrize("modality", ["image", "audio"])
def test_the_built_in_table_is_consistent(modality):
    knowledge, entries = Knowledge(modality), _built_in(modality)
    keys = [name_key(entry.names[0]) for entry in entries]
    assert [key for key in set(keys) if keys.count(key) > 1] == []
    assert {
        entry.broader for entry in entries if entry.broader and not knowledge.of(entry.broader, exact=True)
    } == set()
    assert all(word.role for word in vocabulary_entries(modality))


def test_your_table_replaces_a_noun_and_can_inherit(tmp_path):
    (tmp_path / "mine.yaml").write_text("dog: [spots]\nbird:\n  '17': red leg band, not flying | loft\n")
    knowledge = Knowledge(extra=tmp_path / "mine.yaml")
    assert [sense.own for sense in knowledge.of("dog")] == [("spots",)]
    (mine,) = knowledge.of("17")
    assert mine.own[:2] == ("red leg band", "beak") and "flying" not in mine.own and "loft" in mine.settings


def test_your_table_may_be_json_with_escapes(tmp_path):
    (tmp_path / "mine.json").write_text(json.dumps({"17": ["café patch", "𠮷 mark"]}))
    assert Knowledge(extra=tmp_path / "mine.json").of("17")[0].own == ("café patch", "𠮷 mark")


@pytest.mark.parametrize("table", [{}, {"dog": [["a"]]}, {"gizmoid": {"widget": "knob"}}])
def test_a_misshapen_table_is_refused(table):
    with pytest.raises(InputError, match=r"where properties belong|no table describes"):
        Knowledge(extra=table)


def test_your_words_can_have_a_role(tmp_path):
    (tmp_path / "words.yaml").write_text("clinic (setting): [gel]\nsigns (early): [milia]\n")
    found = [(word.topic, word.role) for word in read_words(tmp_path / "words.yaml")]
    assert found == [("clinic", "setting"), ("signs (early)", None)]
