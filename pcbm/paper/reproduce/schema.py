"""What a configuration may say. docs/reproduction.md describes each key."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from embedstore.errors import not_found

Recipe = Literal["paper", "ours"]
Count = Annotated[int, Field(ge=1)]
Names = Annotated[list[str], Field(min_length=1)]
Strengths = Annotated[list[Annotated[float, Field(gt=0, allow_inf_nan=False)]], Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(str(not_found("key", key, cls.model_fields)))
        return given

    def given(self, *without: str) -> dict[str, Any]:
        """The values that differ from their defaults, so that a new optional key leaves finished runs valid."""
        return self.model_dump(exclude=set(without), exclude_defaults=True)

    def require_one(self, *keys: str) -> None:
        if sum(getattr(self, key) is not None for key in keys) != 1:
            raise ValueError(f"Give exactly one of {', '.join(keys)}.")


class File(Section):
    path: str | Names  # of several, the first that exists
    where: str = ""  # how a user gets it


class Backbone(Section):
    spec: str
    checkpoint: str | None = None  # one of the files
    layer: str | None = None
    classes: Names | None = None
    packages: list[str] = []  # that its code imports
    where: str = ""


class Dataset(Section):
    """Read from a `path`, or derived from a `parent`."""

    backbone: str  # the one that cases use by default, and the origin of ready vectors
    path: str | Names | None = None  # of several, the first that exists
    read: dict[str, Any] = {}  # ReadOptions
    examples: bool = False  # folders of concept examples
    parent: str | None = None
    label: str | None = None  # makes a binary task of one of the parent's labels
    train_per_class: Count | None = None
    original: Literal["probe", "head"] = "probe"
    items: Count | None = None  # in a whole copy
    where: str = ""

    @model_validator(mode="after")
    def _one_origin(self) -> "Dataset":
        self.require_one("path", "parent")
        unfit = ("read", "examples") if self.parent else ("label", "train_per_class")
        used = [key for key in unfit if getattr(self, key)]
        if used:
            raise ValueError(f"{used[0]} goes only with {'path' if self.parent else 'parent'}.")
        return self


class TextMap(Section):
    """How another model's words reach a backbone."""

    route: Literal["head", "aligned"]
    dataset: str
    joint: str | None = None  # a dataset with the same items in a joint model's space
    backbone: str | None = None  # or the joint model itself, which embeds a sample that each seed draws anew
    sample: Count | None = None

    @model_validator(mode="after")
    def _joint_if_aligned(self) -> "TextMap":
        if self.route == "aligned":
            self.require_one("joint", "backbone")
        elif self.joint or self.backbone or self.sample:
            raise ValueError("Only the route 'aligned' takes joint, backbone or sample.")
        return self


class Bank(Section):
    kind: str
    keep: Names | None = None
    drop: list[str] = []


class Cavs(Bank):
    dataset: str
    examples: Count = 50


class Attributes(Cavs):
    file: str | None = None  # a table of attributes; by default the items' own


class Worded(Bank):
    map: TextMap | None = None
    bare: bool = True  # the paper's plain embedding of a word, in place of our centred caption


class Words(Worded):
    words: Names | None = None
    file: str | None = None
    names_of: str | None = None  # another bank

    @model_validator(mode="after")
    def _one_list(self) -> "Words":
        self.require_one("words", "file", "names_of")
        return self


class ConceptNet(Worded):
    file: str
    dataset: str | None = None
    classes: Names | None = None
    aliases: dict[str, str] = {}
    hops: Annotated[int, Field(ge=1, le=3)] = 1

    @model_validator(mode="after")
    def _one_list(self) -> "ConceptNet":
        self.require_one("dataset", "classes")
        return self


class Ontology(Worded):
    dataset: str
    file: str | None = None  # AudioSet's ontology; without it, UrbanSound's taxonomy


BANKS: dict[str, type[Bank]] = {
    "cav": Cavs,
    "attributes": Attributes,
    "text": Words,
    "vocabulary": Worded,
    "conceptnet": ConceptNet,
    "ontology": Ontology,
}


class Scenario(Section):
    """With `classes` it is drawn from multi-label data. Without, the dataset's splits already differ in context."""

    dataset: str
    classes: Names | None = None
    each: Count = 50
    concept: str | None = None  # the context's name in the banks, where it differs


class Settings(Section):
    """`PCBM`'s."""

    nec: float | None = None
    lam: float | None = None
    lam_raw: float | None = None
    l1_ratio: float = 0.99
    standardize: bool = True
    projection: Literal["distance", "paper"] = "distance"
    positive: bool = False


class Case(Section):
    """One column of a table, or one panel of a figure."""

    name: str
    banks: Names
    backbone: str | None = None
    seeds: Count | None = None  # at most this many
    differs: str = ""  # how it departs from the paper, which withholds the published figure


class Fitted(Case):
    recipes: Annotated[list[Recipe], Field(min_length=1)] = ["paper", "ours"]
    paper: Settings = Settings()
    ours: Settings = Settings()


class Train(Fitted):
    dataset: str
    random: bool | Count = False  # random directions in the shape of the banks, or this many
    drop_labels: bool | Literal["related"] = False  # "related" also drops their synonyms and kinds
    hybrid: bool = True


class Sweep(Fitted):
    dataset: str
    lams: Strengths
    random: bool = True  # also sweeps random directions, which takes as long again


class Shifted(Fitted):
    scenarios: Names


class Editing(Shifted):
    methods: Names
    penalties: Strengths | None = None  # a run for each, as lam_raw
    adam: bool = False


class Study(Shifted):
    method: str = "prune"


class Groups(Fitted):
    """A shortcut that a metadata column marks. Only the scoring reads that column."""

    dataset: str
    by: str
    topics: Names  # of the built-in vocabulary: an edit removes the model's concepts that belong to them
    methods: Names


class Gap(Case):
    dataset: str
    examples: Count | None = 50


class Saliency(Case):
    dataset: str
    concepts: Names
    label: str | None = None  # shows the first test item of this class
    file: str | None = None
    samples: Count = 25

    @model_validator(mode="after")
    def _one_item(self) -> "Saliency":
        self.require_one("label", "file")
        return self


CASES: dict[str, type[Case]] = {
    "train": Train,
    "sweep": Sweep,
    "shift": Shifted,
    "editing": Editing,
    "study": Study,
    "groups": Groups,
    "gap": Gap,
    "saliency": Saliency,
}

VIEWS = {  # and the kind of experiment that each shows
    "scores": "train",
    "weights": "train",
    "sweep": "sweep",
    "tradeoff": "sweep",
    "shift-scores": "shift",
    "shift-weights": "shift",
    "editing": "editing",
    "editing-by-scenario": "editing",
    "editing-gains": "editing",
    "study": "study",
    "study-pcbm": "study",
    "study-hybrid": "study",
    "groups": "groups",
    "gap": "gap",
    "saliency": "saliency",
}


class Exhibit(Section):
    """A table or a figure."""

    title: str
    view: str
    experiment: str
    caption: str = ""
    classes: dict[str, Names] = {}  # for weights: the cases to show, and their classes


class Document(Section):
    """The file itself. Banks and experiments are read afterwards, each by its kind."""

    title: str = "Reproduction"
    summary: str = ""
    differences: list[str] = []
    seeds: Count = 1
    files: dict[str, File] = {}
    backbones: dict[str, Backbone]
    datasets: dict[str, Dataset]
    banks: dict[str, dict[str, Any]]
    scenarios: dict[str, Scenario] = {}
    experiments: dict[str, dict[str, Any]]
    exhibits: Annotated[dict[str, Exhibit], Field(min_length=1)]
