"""Dependency parses for texts that came without one. spaCy makes them on the workers, and the corpus keeps them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from nearsay.corpora.revisions import Chunk, Corpus, chunks
from nearsay.errors import InputError
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.readers.rows import Parse
from nearsay.settings import variable
from nearsay.store.statements import Statements

SQL = Statements(__file__)

# One step parses this much text, in about ten seconds, so a restart loses little work.
_STEP_BYTES = 500_000
_REMEDY = (
    "add the corpus as CoNLL-U or WaCky files, or install nearsay[spacy] on the workers "
    "and set NEARSAY_SPACY_MODEL there to a spaCy model's name or folder"
)


def plan_parsing(step: Step, corpus: Corpus) -> None:
    runs = chunks(step.tx, corpus, _STEP_BYTES)
    if lacking := [run for run in runs if step.tx.value(bool, f"SELECT EXISTS ({SQL.unparsed})", **asdict(run))]:
        step.then(*map(parse_texts, lacking), long=True)


@step_named("space.parse_texts")
def parse_texts(step: Step, chunk: Chunk) -> None:
    with step.separate_transaction() as tx:
        texts = tx.mapping(int, str, SQL.unparsed, **asdict(chunk))
    made = {}
    for seq, parse in zip(texts, parses([*texts.values()]), strict=True):
        made[str(seq)] = vars(parse)
        step.progress(len(made) / len(texts))
    step.tx.run(SQL.keep, parses=made, **asdict(chunk))


def parses(texts: Sequence[str]) -> Iterator[Parse]:
    """Parse each text, with a root for each sentence. Every lemma is `_`, CoNLL-U's blank, as spaces make their own."""
    parser = _parser(variable("SPACY_MODEL") or "en_core_web_sm")
    # Without a memory zone, the model's vocabulary would grow with the corpus.
    with parser.memory_zone():
        for document in parser.pipe(texts, batch_size=32):
            yield Parse(
                words=tuple(token.text for token in document),
                lemmas=("_",) * len(document),
                heads=tuple(0 if token.head.i == token.i else token.head.i + 1 for token in document),
                relations=tuple(token.dep_ for token in document),
                tags=tuple(token.tag_ or "_" for token in document),
            )


@lru_cache(maxsize=1)
def _parser(model: str) -> Any:
    try:
        import spacy

        parser = spacy.load(model, exclude=["ner", "lemmatizer", "attribute_ruler"])
    except ImportError:
        raise InputError(f"some texts have no parse, and the worker has no spaCy; {_REMEDY}") from None
    except OSError:
        raise InputError(f"some texts have no parse, and the worker has no spaCy model {model!r}; {_REMEDY}") from None
    if "parser" not in parser.pipe_names:
        raise InputError(f"some texts have no parse, and the spaCy model {model!r} has no parser; {_REMEDY}")
    return parser
