"""The commands that build a bank."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from embedstore.cli import options
from embedstore.cli.concepts_manage import saved
from embedstore.cli.options import open_store
from embedstore.cli.output import Output

if TYPE_CHECKING:
    from embedstore.concepts.options import CavOptions, TextOptions

Templates = Annotated[
    list[str] | None,
    Option("--template", metavar="TEXT", help="A prompt such as 'a photo of {}'. Repeat it to average several."),
]
Bare = Annotated[bool, Option("--bare", help="Use each word's own embedding, as the paper does, and do not centre it.")]
Route = Annotated[
    Literal["aligned", "head"] | None,
    Option(help="The text map to use: an alignment to a joint model, or the backbone's classifier head."),
]


def text(
    file: Annotated[Path | None, Argument(help="Words, one a line. Default: the built-in vocabulary.")] = None,
    word: Annotated[list[str] | None, Option(metavar="TEXT", help="A further word. May be repeated.")] = None,
    with_vocabulary: Annotated[
        bool, Option("--with-vocabulary", help="Add your words to the built-in vocabulary. FILE may then be YAML.")
    ] = False,
    name: options.Name = None,
    template: Templates = None,
    bare: Bare = False,
    route: Route = None,
    dataset: options.Dataset = None,
    backbone: options.Backbone = None,
    replace: options.Replace = False,
    store: options.StorePath = None,
    allow_code: options.AllowCode = False,
    device: options.Device = None,
) -> Output:
    """Build a bank from words."""
    from embedstore.concepts import read_words
    from embedstore.readers import read_lines

    concepts = open_store(store, backbone, allow_code, device).concepts
    shared: TextOptions = {"name": name, "dataset": dataset, "backbone": backbone, "replace": replace}
    shared |= {"templates": template or (), "bare": bare, "route": route}
    if with_vocabulary or not (file or word):
        return saved(concepts.from_vocabulary(extra=[*(read_words(file) if file else ()), *(word or ())], **shared))
    return saved(concepts.from_text([*(read_lines(file) if file else ()), *(word or ())], **shared))


def cav(
    name: options.Name = None,
    examples: Annotated[
        Path | None, Option(metavar="DIR", help="Folders <concept>/{positives,negatives}/*, or <concept>/*.")
    ] = None,
    attributes: Annotated[
        Path | None, Option(metavar="TABLE", help="Attributes by class or by item: CSV, YAML, or CUB's class table.")
    ] = None,
    own_attributes: Annotated[
        bool, Option("--own-attributes", help="Use the attributes that came with the dataset, as in CUB and Derm7pt.")
    ] = False,
    min_classes: Annotated[
        int | None,
        Option(min=0, help="Vote by class, and keep attributes that this many classes have. Default: only for CUB."),
    ] = None,
    method: Annotated[Literal["svm", "mean"], Option(help="A linear SVM, or the difference of the means.")] = "svm",
    per_side: Annotated[int, Option(min=1, help="Positives, and negatives, to fit on; as many are held out.")] = 50,
    dataset: options.Dataset = None,
    backbone: options.Backbone = None,
    seed: options.Seed = 0,
    replace: options.Replace = False,
    store: options.StorePath = None,
    allow_code: options.AllowCode = False,
    device: options.Device = None,
) -> Output:
    """Fit a concept activation vector for each label, example folder or attribute."""
    if bool(examples) + bool(attributes) + own_attributes > 1:
        raise BadParameter("Give only one of --examples, --attributes and --own-attributes.")
    if min_classes is not None and not (attributes or own_attributes):
        raise BadParameter("--min-classes needs --attributes or --own-attributes.")
    concepts = open_store(store, backbone, allow_code, device).concepts
    shared: CavOptions = {"name": name, "backbone": backbone, "replace": replace}
    shared |= {"method": method, "examples": per_side, "seed": seed}
    if examples:
        return saved(concepts.from_examples(examples, dataset=dataset, **shared))
    if attributes or own_attributes:
        return saved(concepts.from_attributes(attributes, dataset=dataset, min_classes=min_classes, **shared))
    return saved(concepts.from_labels(dataset, **shared))


def conceptnet(
    name: options.Name = None,
    source: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A dump, a file of triples, 'api', or an API's address. Default: download the 5.7 dump (500 MB) once.",
        ),
    ] = None,
    classes: Annotated[
        list[str] | None, Option("--class", metavar="NAME", help="Look this up instead of the dataset's classes.")
    ] = None,
    alias: Annotated[
        list[str] | None, Option(metavar="CLASS=NAME", help="Another name for a class, as in tvmonitor=television.")
    ] = None,
    hops: Annotated[int, Option(min=1, max=3, help="How many edges to follow from a class.")] = 1,
    template: Templates = None,
    bare: Bare = False,
    route: Route = None,
    dataset: options.Dataset = None,
    backbone: options.Backbone = None,
    replace: options.Replace = False,
    store: options.StorePath = None,
    allow_code: options.AllowCode = False,
    device: options.Device = None,
) -> Output:
    """Build a bank from the class names' neighbours in ConceptNet."""
    aliases: dict[str, list[str]] = {}
    for label, _, other in (entry.rpartition("=") for entry in alias or ()):
        if not (label.strip() and other.strip()):
            raise BadParameter("Write --alias CLASS=NAME, as in --alias tvmonitor=television.")
        aliases.setdefault(label.strip(), []).append(other)
    concepts = open_store(store, backbone, allow_code, device).concepts
    bank = concepts.from_conceptnet(
        classes or None,
        source=source,
        hops=hops,
        aliases=aliases,
        name=name,
        templates=template or (),
        bare=bare,
        route=route,
        dataset=dataset,
        backbone=backbone,
        replace=replace,
    )
    return saved(bank)


def ontology(
    which: Annotated[Literal["audioset", "urbansound"], Argument(help="The taxonomy.")] = "audioset",
    name: options.Name = None,
    source: Annotated[
        Path | None, Option(metavar="FILE", help="AudioSet's ontology.json. Default: download it.")
    ] = None,
    template: Templates = None,
    bare: Bare = False,
    route: Route = None,
    dataset: options.Dataset = None,
    backbone: options.Backbone = None,
    replace: options.Replace = False,
    store: options.StorePath = None,
    allow_code: options.AllowCode = False,
    device: options.Device = None,
) -> Output:
    """Build a bank from a taxonomy of sounds, less the names that contain a class name."""
    concepts = open_store(store, backbone, allow_code, device).concepts
    bank = concepts.from_ontology(
        which,
        source=source,
        name=name,
        templates=template or (),
        bare=bare,
        route=route,
        dataset=dataset,
        backbone=backbone,
        replace=replace,
    )
    return saved(bank)


def random(
    name: options.Name = None,
    size: Annotated[int | None, Option(min=1, help="How many concepts. Default: 100.")] = None,
    like: Annotated[str | None, Option(metavar="BANK", help="Take the size and backbone of this bank.")] = None,
    dataset: options.Dataset = None,
    backbone: options.Backbone = None,
    seed: options.Seed = 0,
    replace: options.Replace = False,
    store: options.StorePath = None,
) -> Output:
    """Build a bank of random directions, as a control."""
    concepts = open_store(store).concepts
    model = concepts.get(like, backbone) if like else None
    size, space = size or (len(model) if model else 100), model.space if model else backbone
    return saved(concepts.random(size, name=name, dataset=dataset, backbone=space, seed=seed, replace=replace))


def text_map(
    route: Route = None,
    joint: Annotated[
        str | None, Option(metavar="SPEC", help="The model to align to. Default: one in the store, SigLIP or CLAP.")
    ] = None,
    sample: Annotated[int | None, Option(help="How many training items to embed with it. Default: 500.")] = None,
    dataset: options.Dataset = None,
    backbone: options.Backbone = None,
    seed: options.Seed = 0,
    store: options.StorePath = None,
    allow_code: options.AllowCode = False,
    device: options.Device = None,
) -> Output:
    """Build or rebuild the map that takes another model's words to a backbone."""
    concepts = open_store(store, backbone, allow_code, device).concepts
    facts = concepts.build_map(
        route, dataset=dataset, backbone=backbone, joint=joint, sample=sample, seed=seed
    ).summary()
    return Output(
        facts, "Saved the {route} map: {anchors} anchors, {encoder}, held-out quality {quality:.2f}.".format(**facts)
    )
