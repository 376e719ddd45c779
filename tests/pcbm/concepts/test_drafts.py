import pytest

from embedstore.errors import InputError
from pcbm.concepts.drafts import draft_concept

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


def test_marks_correct_what_a_concept_starts_from_and_alone_score_it(store):
    def draft(name="sky", **given):
        return draft_concept(store, name, "photos", store.space(), **given)

    blue, red = ([item.id for item in store.items(split="train", label=label)] for label in ("blue", "red"))
    unscored = draft(positives=blue[:8])
    assert unscored.details["sky"]["auroc"] is None
    assert (unscored.vectors == draft("air", positives=blue[:8]).vectors).all()

    scored = draft(start=unscored, negatives=[*red[:8], blue[0]]).details["sky"]
    assert (scored["positives"], scored["negatives"]) == (sorted(blue[1:8]), sorted([*red[:8], blue[0]]))

    word = draft(start="navy").vectors[0]
    assert 0.9 < word @ draft(start="navy", positives=blue[:1]).vectors[0] < 1
    with pytest.raises(InputError, match="mark an item yes"):
        draft(negatives=red[:3])
