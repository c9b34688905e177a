"""`nearsay space`."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Option

from nearsay.cli import fitting
from nearsay.cli import options as o
from nearsay.cli.output import print_json, print_list, say
from nearsay.cli.versions import add_version_commands
from nearsay.cli.waiting import finish
from nearsay.readers.rows import FileOptions, Row

app = o.group("Build, import and inspect word spaces.")

StopWords = Annotated[
    str | None, Option(metavar="english|none|FILE", help="Words to leave out; by default english, or none for a model.")
]
Unknown = Annotated[str, Option(metavar="hash|skip", help="What to do with a word that the space lacks.")]
Weights = Annotated[
    str | None, Option(metavar="idf|length", help="How much a word matters; by default idf, or length for a model.")
]


def _option(panel: str, help: str, metavar: str | None = None) -> Any:
    return Option(help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


_WORDS, _RI, _WORD2VEC, _SENSES = "Words", "Vectors", "word2vec", "senses"


@dataclass(frozen=True)
class MethodOptions:
    """The options of the methods other than `fit`, and the base space. None leaves an option to its method."""

    lemmas: Annotated[str | None, _option(_WORDS, "Use the lemmas of this language, such as en.", "LANG")] = None
    stop_words: Annotated[str | None, _option(_WORDS, "Words to leave out.", "english|none|FILE")] = None
    vocabulary: Annotated[int | None, _option(_WORDS, "How many of the commonest words; by default 50,000.")] = None
    min_count: Annotated[int | None, _option(_WORDS, "Leave out rarer words.")] = None
    include_dataset: Annotated[list[str] | None, _option(_WORDS, "Keep this dataset's words too.", "NAME")] = None
    include_words: Annotated[str | None, _option(_WORDS, "Keep this file's words too.", "FILE")] = None
    unknown: Annotated[str | None, _option(_WORDS, "What to do with a word that it lacks.", "hash|skip")] = None
    dimensions: Annotated[int | None, _option(_RI, "By default 500, or 300 for word2vec.")] = None
    window: Annotated[int | None, _option(_RI, "Words on each side; by default 4, or 5 for word2vec.")] = None
    non_zeros: Annotated[int | None, _option(_RI, "Non-zeros in a context vector; by default 10.")] = None
    weighting: Annotated[str | None, _option(_RI, "How ri and lsa-ri weight the counts.", "none|ppmi")] = None
    power: Annotated[float | None, _option(_RI, "lsa-ri's power of the singular values; by default 0.")] = None
    architecture: Annotated[str | None, _option(_WORD2VEC, "By default, cbow.", "cbow|skip-gram")] = None
    epochs: Annotated[int | None, _option(_WORD2VEC, "By default, 5.")] = None
    threads: Annotated[int | None, _option(_WORD2VEC, "By default 1; with more, results vary.")] = None
    space: Annotated[str | None, Option(help="For fit and senses, the word space to start from.")] = None
    disambiguator: Annotated[str | None, _option(_SENSES, "By default, wordnet.", "wordnet|babelfy")] = None
    language: Annotated[str | None, _option(_SENSES, "The texts' language for Babelfy; by default en.", "LANG")] = None

    def arguments(self) -> dict[str, Any]:
        """Return the options as `spaces.build` takes them, with the files of words read."""
        given = vars(self) | {
            "stop_words": self.stop_words and _stop_words(self.stop_words),
            "include_words": self.include_words and _word_file(self.include_words),
        }
        given["include_datasets"] = given.pop("include_dataset") or None
        return given


@app.command()
@o.with_groups
def build(
    name: o.Name,
    corpus: Annotated[str | None, Option(help="Without it, the space is built again as it was.")] = None,
    method: Annotated[
        str | None, Option(metavar="fit|ri|lsa-ri|dep-ri|word2vec|senses", help="By default, ri.")
    ] = None,
    seed: Annotated[int | None, Option(help="By default, 0.")] = None,
    *,
    fit_options: fitting.Options,
    method_options: MethodOptions,
    promote: Annotated[bool, Option(help="Make the new version current.")] = True,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Fit a space to a corpus, learn one from it, or add senses to one."""
    options = fit_options.arguments() | method_options.arguments()
    job = o.client().spaces.build(name, corpus=corpus, method=method, promote=promote, seed=seed, **options)
    finish(job, detach, json, fitting.with_fit(_made))


@app.command("import")
def import_vectors(
    name: o.Name,
    file: Annotated[
        str, Argument(metavar="FILE", help="word2vec, GloVe or fastText .vec; or a static model's folder or hub name.")
    ],
    limit: Annotated[int | None, Option(min=1, help="Read only the first so many words.")] = None,
    normalise: Annotated[bool, Option("--normalise", help="Scale the vectors to unit length.")] = False,
    pairs: Annotated[bool, Option("--pairs", help="Keys of two words are a fitted space's word pairs.")] = False,
    weights: Weights = None,
    unknown: Unknown = "hash",
    stop_words: StopWords = None,
    format: o.Format = None,
    encoding: o.Encoding = None,
    detach: o.Detach = False,
    json: o.Json = False,
) -> None:
    """Make a space from a file of word vectors, or from a Model2Vec or static sentence-transformers model."""
    job = o.client().spaces.import_file(
        name,
        file,
        limit=limit,
        normalise=normalise,
        pairs=pairs,
        weights=weights,
        unknown=unknown,
        stop_words=stop_words and _stop_words(stop_words),
        options=FileOptions(format, encoding),
    )
    sources = {"length": "the vectors' lengths", "idf": "idf, counted in the index or the texts being scored"}

    def summary(result: dict[str, Any]) -> str:
        return f"{_made(result)}; its weights come from {sources[o.client().spaces.show(result['space']).weights]}"

    finish(job, detach, json, summary)


@app.command()
def export(
    name: o.Version,
    file: Annotated[str, Argument(metavar="FILE", help="End it in .gz, .bz2, .xz or .zst to compress it.")],
    format: Annotated[
        str | None, Option(metavar="word2vec|word2vec-binary", help="By default, binary for a .bin file.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Write a space's words and vectors to a file that gensim loads."""
    info = o.client().spaces.export(name, file, format=format)
    result = {"space": f"{info.name}@{info.version}", "words": info.words, "dimensions": info.dimensions, "file": file}
    print_json(result) if json else say(f"{_made(result)}, written to {file}")


@app.command()
def neighbours(
    name: o.Version,
    word: Annotated[str, Argument(metavar="WORD")],
    k: Annotated[int, Option("-k", help="How many.")] = 10,
    json: o.Json = False,
) -> None:
    """List the words nearest to one."""
    found = o.client().spaces.neighbours(name, word, k)
    print_list(found, "similarity word", json, empty="the space has no other word")


def _stop_words(choice: str) -> str | list[str]:
    return choice.lower() if choice.lower() in ("english", "none") else _word_file(choice)


def _word_file(path: str) -> list[str]:
    from nearsay.readers.texts import read_texts

    return [row.text for row in read_texts([path]) if isinstance(row, Row)]


def _made(result: dict[str, Any]) -> str:
    return f"space {result['space']}: {result['words']:,} words, {result['dimensions']} dimensions"


add_version_commands(app, "space", lambda: o.client().spaces, "name version current method words dimensions created_at")
