"""The vocabulary, users' words, and which words name a label."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from embedstore.concepts import (
    Word,
    label_concepts,
    label_words,
    name_key,
    random_bank,
    read_words,
    vocabulary,
    vocabulary_entries,
)
from embedstore.core import BackboneSpec, Space
from embedstore.errors import InputError, NotFoundError


def bank_of(*names, modality="image"):
    return replace(random_bank(Space(BackboneSpec("vectors:test"), 4, modality), len(names)), names=names)


@pytest.mark.parametrize(("modality", "fewest"), [("image", 3500), ("audio", 700)])
def test_every_term_has_one_meaning_and_every_broader_term_is_a_word(modality, fewest):
    entries, names = vocabulary_entries(modality), vocabulary(modality)
    assert [word.name for word in entries] == names and len(names) >= fewest
    uses = Counter(key for word in entries for key in {name_key(term) for term in (word.name, *word.synonyms)})
    assert [key for key, count in uses.items() if count > 1] == []
    assert {term for word in entries for term in word.broader} <= set(names)


def test_a_label_is_named_by_its_synonyms_and_kinds_but_not_by_its_parts_or_broader_terms():
    assert {"car", "taxi"} <= set(label_words("Automobiles"))
    assert not {"vehicle", "wheels", "bus", "car park"} & set(label_words("automobile"))
    assert {"dog", "puppy"} <= set(label_words("animal")) and label_words("puppy") == ["puppy"]
    assert "barking" in label_words("dog", "audio") and "bark" not in label_words("dog")
    assert label_words("no such thing") == []


def test_label_concepts_match_loosely_but_whole():
    names = ("Dogs", "a pickup truck", "dining table", "people", "ponies", "albatross", "hot dog", "gras", "bus")
    classes = ["dog", "pickup_truck", "diningtable", "person", "pony", "001.Albatross", "grass", "bush"]
    assert label_concepts(bank_of(*names), classes) == list(names[:6])


def test_label_concepts_know_the_other_names_in_any_bank():
    bank = bank_of("Puppies", "dog", "motorcar", "fur", "animal")
    assert label_concepts(bank, ["dog", "car"]) == ["Puppies", "dog", "motorcar"]
    assert label_concepts(bank, ["dog", "car"], related=False) == ["dog"]


def test_own_words_from_a_file_join_the_vocabulary_and_keep_their_relations(store, tiny, tmp_path):
    file = tmp_path / "words.yaml"
    file.write_text("skin:\n  melanoma: [lentigo = LM: a flat brown patch]\n  other: [no, bark, snow: white]\n")
    assert read_words(file)[0] == Word("lentigo", "a flat brown patch", "skin", ("LM",), ("melanoma",))
    bank = store.concepts.from_vocabulary(extra=file, save=False)
    assert bank.names == (*vocabulary(), "lentigo", "no")
    assert label_concepts(bank, ["melanomas"]) == label_concepts(bank, ["lm"]) == ["lentigo"]
    phrases = store.concepts.from_text(["a flat brown patch", "white", "an animal's muzzle"], save=False)
    np.testing.assert_allclose(bank.select(["lentigo", "snow", "muzzle"]).vectors, phrases.vectors, atol=1e-6)


def test_a_plain_word_that_is_built_in_keeps_its_sense(tmp_path):
    (tmp_path / "words.txt").write_bytes("bark\r\nratio 1:2 = half\r\n".encode("utf-16"))
    entries = {word.name: word for word in vocabulary_entries(extra=tmp_path / "words.txt")}
    assert entries["bark"].phrase == "tree bark" and list(entries)[-1] == "ratio 1:2 = half"


@pytest.mark.parametrize("content", ["", "just text", "a: [b", "a: {b: c}", "a: [[b]]", "a: [= b]", "a: [b: [c]]"])
def test_a_misshapen_file_is_one_clear_error(content, tmp_path):
    with pytest.raises(NotFoundError):
        read_words(tmp_path / "words.yaml")
    (tmp_path / "words.yaml").write_text(content)
    with pytest.raises(InputError, match=r"words\.yaml (has|is not valid)"):
        read_words(tmp_path / "words.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_yaml_as_people_save_it(tmp_path, encoding):
    (tmp_path / "words.yaml").write_text("```yaml\nskin:\n\t- cafe\u0301 spot\n```\n", encoding)
    assert read_words(tmp_path / "words.yaml") == [Word("café spot", topic="skin")]


@pytest.mark.parametrize(("content", "message"), [("a: [x]\na: [y]", "'a' twice"), ("[" * 3000, "not valid")], ids=len)
def test_yaml_that_would_lose_words_or_the_stack(tmp_path, content, message):
    (tmp_path / "words.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        read_words(tmp_path / "words.yaml")
