"""The steps of `space build --method fit`: sample the corpus, let the teacher encode it, fit, test and publish."""

from dataclasses import dataclass, replace
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms import sampling
from nearsay.algorithms.bags import Integers, Vectors
from nearsay.analysis.markup import without_markup
from nearsay.corpora.revisions import Corpus, pin_corpus
from nearsay.corpora.wrapping import survey
from nearsay.errors import InputError
from nearsay.evaluation.learned import record_learned
from nearsay.fitting import given, held_out, texts, varying
from nearsay.fitting.lessons import Lessons, forget_others, lessons_of
from nearsay.fitting.torch_encoder import load_encoder
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step, Warnings, packed_words, unpacked_arrays, unpacked_words
from nearsay.spaces import drafts, teachers
from nearsay.spaces.fit_options import Options
from nearsay.spaces.options import SQL, Request, options_of
from nearsay.spaces.space import load_space
from nearsay.versions import SPACES

__all__ = ["Options", "start"]

# A fit warns below this many texts, which is the smallest corpus on which a gain has been measured.
_LEAST_TEXTS = 300
_LONG_FROM_TEXTS = 2_000  # steps over more texts go to the long queue


@dataclass(frozen=True)
class Fit:
    """What the steps of one fit pass on.

    `given` says where the user's own vectors are: "upload", "query", or "kept" from the last fit. It is None if there
    are none.
    """

    name: str
    draft: int
    base: int
    corpus: Corpus
    promote: bool
    given: str | None
    lessons: Lessons | None = None
    # Whether the texts are e-mails, of which only the messages are learned from.
    is_wrapped: bool = False
    # Whether the teacher reads variants of the texts as well.
    is_varied: bool = False

    def openings(self, step: Step) -> texts.Openings:
        return texts.Openings.of(step, self.corpus.id, is_wrapped=self.is_wrapped)

    def name_of(self, fingerprint: str) -> str:
        """Return the name under which a teacher's vectors are cached, which differs for messages and whole texts."""
        return fingerprint + " of messages" * self.is_wrapped


@dataclass(frozen=True)
class Sampled:
    """Counts of distinct texts. `taught` counts those with a teacher's vector, and `encoded` those not yet cached."""

    taught: int
    encoded: int
    labelled: int
    labels: int


@dataclass(frozen=True)
class Learned:
    pairs: int


def start(step: Step, request: Request, options: Options) -> None:
    tx = step.tx
    corpus = pin_corpus(tx, step.job, str(request.corpus))
    base = load_space(step.db, tx, SPACES.pin(tx, step.job, options.base))
    source = _check_teacher(step, request.name, corpus, options)
    chosen = {"teacher": options.model or teachers.NONE, "label": options.label_key(tx, corpus), "base": base.reference}
    draft = drafts.create_draft(
        tx,
        step.job,
        request.name,
        method=request.method,
        parameters=options.model_dump(exclude={"seed"}) | chosen,
        stop_words=base.stop_words,
        weights=base.weights,
        analysis=base.analysis,
        seed=options.seed,
        corpus=corpus,
    )
    drafts.read_like(tx, draft, base.id)
    fit = Fit(request.name, draft, base.id, corpus, request.promote, source)
    if source == "kept":
        fit = replace(fit, lessons=lessons_of(tx, request.name, corpus.id))
    step.then(choose_texts(fit), long=options.model is not None or corpus.texts > _LONG_FROM_TEXTS)


def _check_teacher(step: Step, name: str, corpus: Corpus, options: Options) -> str | None:
    """Check the teacher, and return `Fit.given`. A model that the space already uses is not checked again."""
    former = step.tx.optional(dict[str, object], SQL.recorded_as_current, name=name) or {}
    upload = unpacked_arrays(next(step.uploads())) if step.upload_parts() else {}
    if options.model and "teacher" not in upload and options.model != former.get("teacher"):
        teachers.check_allowed(options.model)
    if "teacher" not in upload and options.teacher_revision not in (None, former.get("teacher_revision")):
        raise InputError(teachers.NO_REVISION)
    if options.teacher_vectors is None:
        return None
    if "vectors" in upload or teachers.is_query(options.teacher_vectors):
        return "upload" if "vectors" in upload else "query"
    if options.teacher_vectors != former.get("teacher_vectors") or not lessons_of(step.tx, name, corpus.id):
        raise InputError(
            f"the teacher's vectors, from {options.teacher_vectors[:100]}, are not in the database; "
            "give a query, or a file from the command line or Python"
        )
    return "kept"


@step_named("fit.choose_texts")
def choose_texts(step: Step, fit: Fit) -> None:
    try:
        _choose_texts(step, fit)
    except InputError:
        if fit.given == "upload":
            given.discard_upload(step)
        raise


def _choose_texts(step: Step, fit: Fit) -> None:
    options, corpus = options_of(step, fit.draft, Options), fit.corpus
    # The encoder is loaded before the transaction opens, since that may download the model.
    encoder = load_encoder(options.model, options.recipe, threads=1) if options.model else None
    tx = step.tx
    if (wrapping := survey(tx, corpus.id, corpus.revision)).is_usual:
        fit = replace(fit, is_wrapped=True)
        step.save("boilerplate", passages=packed_words([*wrapping.reader.boilerplate]))
    fingerprint = fit.name_of(encoder.fingerprint) if encoder else None
    if encoder:
        # Every later step, and every refit, takes the settings from here and not from its worker's files.
        tx.run(SQL.record_options, space=fit.draft, options=encoder.recipe.model_dump())
        step.result |= {"teacher": options.model, **encoder.recipe.model_dump()}
    census = texts.census(tx, corpus, options.label)
    forget_others(tx, corpus.id, census.digests)
    lessons = fit.lessons or (Lessons(corpus.id, fingerprint or uuid4().hex) if fingerprint or fit.given else None)
    if lessons:
        lessons.claim(tx, fit.draft)
    known = np.isin(census.digests, lessons.digests(tx) if lessons else [])
    matched = _matched(step, fit, census, str(options.teacher_vectors))
    teachable = matched.teachable if matched else known if fit.given else np.ones(len(known), bool)
    warnings = [*(matched.warnings if matched else []), *_about_missing(step, fit, census, teachable, options)]

    label, learned = options.label, census.labels
    if is_few := bool(encoder) and varying.has_few_examples(census):
        warnings.append(
            f"with so few examples of each {label!r}, only the teacher is learned from, which is more accurate"
        )
        label, learned = None, np.full_like(learned, sampling.NO_LABEL)
    sample = sampling.sample(census.digests, learned, teachable, options.sample, options.seed)
    warnings += [*(encoder.warnings if encoder else []), *_about_size(corpus, census, sample, label)]
    if matched and lessons:
        matched.keep(step, lessons, sample.taught)
    rows, labels = _rows(census, sample)
    record_learned(tx, fit.draft, census.digests[sample.labelled])
    step.save("sample", seqs=census.seqs[rows], digests=census.digests[sample.taught], labels=labels)
    tested = np.concatenate([sample.held_out, sample.labelled])
    step.save("test", seqs=census.seqs[tested], labels=census.labels[tested], names=packed_words(census.names))

    fit = replace(fit, lessons=lessons, is_varied=is_few and len(rows) < varying.LESSONS)
    new = sample.taught[~known[sample.taught]] if options.model else sample.taught[:0]
    if len(new):
        step.save("new", seqs=census.seqs[new], digests=census.digests[new])
        batches = texts.batches(np.arange(len(new)))
        step.then(*(ask_the_teacher(fit, int(batch[0]), len(batch)) for batch in batches), long=True)
    if fit.is_varied:
        step.then(ask_about_variants(fit), long=True)
    long = len(rows) > _LONG_FROM_TEXTS or fit.is_varied
    step.then(fit_vectors(fit), long=long)
    step.then(test_and_publish(fit, len(sample.held_out), warnings), long=long)
    step.report(Sampled(len(sample.taught) if lessons else 0, len(new), len(sample.labelled), int(labels.max()) + 1))


@step_named("fit.ask_the_teacher")
def ask_the_teacher(step: Step, fit: Fit, first: int, count: int) -> None:
    new = {name: values[first : first + count] for name, values in step.load("new").items()}
    source = fit.openings(step)
    with step.separate_transaction() as tx:
        openings = [*map(without_markup, source.read(tx, new["seqs"]))]
    lessons, vectors = _taught(step, fit, openings)
    lessons.keep(step.tx, new["digests"], vectors)


@step_named("fit.ask_about_variants")
def ask_about_variants(step: Step, fit: Fit) -> None:
    seqs, seed, source = step.load("sample")["seqs"], options_of(step, fit.draft, Options).seed, fit.openings(step)
    names = unpacked_words(step.load("test")["names"])
    with step.separate_transaction() as tx:
        variants = varying.variants_of(tx, load_space(step.db, tx, fit.base), source, seqs, names, seed)
    step.save("variants", texts=packed_words(variants), vectors=_taught(step, fit, variants)[1])


def _taught(step: Step, fit: Fit, given: list[str]) -> tuple[Lessons, Vectors]:
    # Steps run side by side, so each takes one core.
    options = options_of(step, fit.draft, Options)
    encoder = load_encoder(model := str(options.model), options.recipe, threads=1)
    lessons = Lessons(fit.corpus.id, fit.name_of(encoder.fingerprint))
    if lessons != fit.lessons:
        raise InputError(f"the workers have different files for the teacher {model!r}; give them all the same")
    return lessons, encoder.encode(given, step.progress)


@step_named("fit.fit_vectors")
def fit_vectors(step: Step, fit: Fit) -> None:
    from nearsay.algorithms import fitting
    from nearsay.fitting.writing import write_fit

    sample, openings = step.load("sample"), fit.openings(step)
    # In a fit with variants, every text of the sample is taught, and the variants come after them.
    varied, own = step.load("variants") if fit.is_varied else {}, len(sample["seqs"])
    variants = unpacked_words(varied["texts"]) if varied else []
    with step.separate_transaction() as tx:
        base = load_space(step.db, tx, fit.base)
        words, bags = texts.words_of(tx, base, openings, sample["seqs"], variants)
        # A code's vector comes from its spelling, which a learned correction would replace, so codes get none.
        correctable = np.ones(len(words), bool)
        correctable[base.analyser(tx).codes(words)] = False
        worded = np.flatnonzero(bags.total(correctable[bags.values].astype(float)))
        taught = worded[worded < len(sample["digests"])]
        if not len(taught):
            raise InputError(f"the texts of corpus {fit.corpus.name!r} have no words but codes; use the default space")
        teacher = fit.lessons.vectors(tx, sample["digests"][taught]) if fit.lessons else None
        vectors = texts.vectors_of(tx, base, words)
    labels, settings = np.append(sample["labels"], np.full(len(variants), sampling.NO_LABEL)), fitting.SETTINGS
    if varied and teacher is not None:
        teacher, settings = np.vstack([teacher, varied["vectors"][worded[worded >= own] - own]]), fitting.WITH_VARIANTS
    fitted = fitting.fit(bags.take(worded), vectors, correctable, teacher, labels[worded], settings, step.progress)
    step.report(Learned(write_fit(step.tx, fit.draft, base, fitted, words, vectors, bags.take(worded[worded < own]))))


@step_named("fit.test_and_publish")
def test_and_publish(step: Step, fit: Fit, queries: int, warnings: list[str]) -> None:
    """Publish and test in one step, so that the space and the runs that judge it appear together."""
    label, test = options_of(step, fit.draft, Options).label, step.load("test")
    step.report(drafts.publish_space(step.tx, fit.draft, current=fit.promote))
    if queries:
        names = np.array(unpacked_words(test["names"]), object)
        labels = names[test["labels"]].tolist()
        tested = held_out.TestTexts(fit.corpus, str(label), test["seqs"], labels, queries, fit.openings(step))
        verdict = held_out.compare(step, tested, fit.base, fit.draft)
        step.report(verdict)
        warnings = [*warnings, *verdict.held_out.warnings()]
    step.report(Warnings(warnings))


def _matched(step: Step, fit: Fit, census: texts.Census, source: str) -> given.Matched | None:
    if fit.given == "query":
        return given.Matched(step, fit.corpus, census, given.Queried(step, source), "the query")
    return given.Matched(step, fit.corpus, census, given.Uploaded(step), source) if fit.given == "upload" else None


def _rows(census: texts.Census, sample: sampling.Sample) -> tuple[Integers, Integers]:
    """Return the rows of the taught texts and then of the other labelled ones, and their labels, renumbered."""
    rows = np.concatenate([sample.taught, np.setdiff1d(sample.labelled, sample.taught)])
    labelled = np.isin(rows, sample.labelled)
    labels = np.full(len(rows), sampling.NO_LABEL)
    labels[labelled] = np.unique(census.labels[rows[labelled]], return_inverse=True)[1]
    return rows, labels


def _about_missing(
    step: Step, fit: Fit, census: texts.Census, teachable: NDArray[np.bool_], options: Options
) -> list[str]:
    lacking = np.flatnonzero(~np.isin(census.digests, census.digests[teachable]))
    if not len(lacking):
        return []
    if fit.given == "kept":
        return [
            f"this fit reuses the {np.count_nonzero(teachable):,} vectors kept from {options.teacher_vectors}; "
            "give --teacher-vectors again to learn from newer texts"
        ]
    (example,) = texts.ids(step.tx, fit.corpus.id, census.seqs[lacking[:1]])
    problem = f"{len(lacking):,} of the {len(teachable):,} texts have no teacher's vector, such as id {example[:60]!r}"
    if not options.allow_missing:
        raise InputError(f"{problem}; give the missing ids too, or fit to the others with --allow-missing")
    return [problem]


def _about_size(corpus: Corpus, census: texts.Census, sample: sampling.Sample, label: str | None) -> list[str]:
    if not len(sample.taught):
        raise InputError("the teacher has no vector of any text that is left to learn from; give --teacher-vectors")
    if label is not None and not len(sample.labelled):
        raise InputError(
            f"no two different texts of corpus {corpus.name!r} have the same {label!r}; "
            "choose a key that groups texts, such as a category"
        )
    warnings = []
    if (size := len(np.union1d(census.digests[sample.taught], census.digests[sample.labelled]))) < _LEAST_TEXTS:
        warnings.append(
            f"{size:,} distinct texts are too few to gain much from fitting, which wants {_LEAST_TEXTS:,} or more; "
            "the default space may serve as well"
        )
    if label is not None and not len(sample.held_out):
        warnings.append("too few texts share a label to hold any out, so nothing shows whether the fit helped")
    if label is not None and (unused := len(census.names) - len(np.unique(census.labels[sample.labelled]))):
        warnings.append(
            f"{unused:,} of the {len(census.names):,} labels have fewer than two texts in the sample, "
            "and those count as unlabelled"
        )
    return warnings
