"""Finding a sentence encoder's files, in a folder or on the Hugging Face hub."""

import json
import mmap
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from nearsay import hub
from nearsay.errors import InputError

TOKENIZER = "tokenizer.json"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
# The settings files of sentence-transformers, which say how token vectors are pooled into a text's vector.
_RECIPE = re.compile(r"(modules|sentence_bert_config|config_sentence_transformers|\d+_Pooling/config)\.json")
_SMALL_FILES = (TOKENIZER, "tokenizer_config.json", "config.json", "README.md")
_FOR_TORCH = re.compile(r"(\w+_\w+/)?([^/]+\.(json|txt|model|safetensors)|pytorch_model[^/]*\.bin)")
# In a graph's Protocol Buffers, each tensor that is stored elsewhere has the key "location", a length, and a path.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f]|[\x80-\xff]\x01)")
_CLASSIFIER = re.compile(r"For(SequenceClassification|TokenClassification|QuestionAnswering|MultipleChoice)$")
_REMEDY = "give --teacher a folder that holds tokenizer.json and model.onnx, or use --teacher none with --label"


class NotOnnxError(InputError):
    """A model has no ONNX file that gives its vectors, though it may run in PyTorch."""


@dataclass(frozen=True)
class TorchFiles:
    folder: Path
    paths: list[Path]
    revision: str | None


@dataclass(frozen=True)
class ModelFiles:
    """`revision` is the hub's commit, or None for a folder."""

    folder: Path
    graph: Path
    revision: str | None

    @cached_property
    def weights(self) -> list[Path]:
        """The graph, and the files of external data that it names."""
        names = {self.graph.name}
        with suppress(OSError, ValueError), self.graph.open("rb") as file:
            graph = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            names |= {graph[found.end() : found.end() + found[1][0]].decode() for found in _LOCATION.finditer(graph)}
        return sorted(self.graph.parent / name for name in names)


def model_files(teacher: str, revision: str | None = None, *, only_weights: bool = False) -> ModelFiles:
    """Find a model's files, and download any that the cache lacks. Without a `revision`, a cached one is kept.

    With `only_weights`, a cached model is used at once, though it may lack its files of settings.
    """
    if _is_folder(teacher, revision):
        return _in_folder(teacher, Path(teacher), None)
    folder, cached = hub.cached(teacher, revision, TOKENIZER), None
    with suppress(InputError):
        cached = folder and _in_folder(teacher, folder, folder.name)
    if cached and only_weights and revision in (None, cached.revision):
        return cached
    try:
        return _download(teacher, revision or (folder.name if folder else None))
    except InputError:
        if not cached:
            # The hub is out of reach, but the cache may hold the model's weights for PyTorch.
            if not (folder and _for_torch(_names_in(folder))):
                raise
            raise _no_model(teacher, "model.onnx") from None
    _refuse_classifier(teacher, cached.folder)
    return cached


def torch_files(teacher: str, revision: str | None) -> TorchFiles | None:
    """Find a model's files for PyTorch, as `model_files` does, or return None if it has no such weights."""
    folder, commit = Path(teacher), None
    if not _is_folder(teacher, revision):
        cached = hub.cached(teacher, revision, "config.json") or hub.cached(teacher, revision, "modules.json")
        try:
            with hub.explained(teacher, "the teacher", f"; {_REMEDY}"):
                revision = revision or (cached.name if cached else None)
                commit, names = hub.listing(teacher, revision)
                if not (fetched := hub.fetch(teacher, revision, _for_torch(names))):
                    return None
                folder = fetched
        except InputError:
            if not (cached and _for_torch(_names_in(cached))):
                raise
            folder, commit = cached, cached.name
        _refuse_classifier(teacher, folder)
    names = _for_torch(_names_in(folder))
    return TorchFiles(folder, [folder / name for name in names], commit) if names else None


def recipe_folder(files: ModelFiles) -> Path:
    """Return the folder with the model's sentence-transformers files. An ONNX copy often leaves them to its base model.

    Raises InputError if the model's card names a base whose files cannot be had.
    """
    if (files.folder / "modules.json").exists() or not (base := _base_model(files.folder)):
        return files.folder
    if files.revision is None and (files.folder / base).is_dir():
        return files.folder / base
    try:
        with hub.explained(base, "its base model", ""):
            names = [name for name in hub.listing(base, None)[1] if _RECIPE.fullmatch(name)]
            # The list of modules comes last, so that an interrupted download is never taken for a whole one.
            return hub.fetch(base, None, sorted(names, key="modules.json".__eq__)) or files.folder
    except InputError:
        if cached := hub.cached(base, None, "modules.json"):
            return cached
        raise


def settings_in(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _is_folder(teacher: str, revision: str | None) -> bool:
    """Whether a teacher is a folder and not a hub name. One that is neither, or is no encoder, is refused."""
    if not Path(teacher).is_dir():
        if hub.is_name(teacher):
            return False
        raise InputError(f"the teacher {teacher!r} is neither a folder nor a hub name such as owner/model; {_REMEDY}")
    if revision:
        raise InputError(f"the teacher {teacher!r} is a folder, which has no revisions; leave out --teacher-revision")
    _refuse_classifier(teacher, Path(teacher))
    return True


def _names_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for at in ("*", "*/*") for path in folder.glob(at) if path.is_file()]


def _for_torch(names: list[str]) -> list[str]:
    """Choose what sentence-transformers reads, with the weights last and in one format. Return none without weights."""
    names = sorted(filter(_FOR_TORCH.fullmatch, names))
    safe = {Path(name).parent for name in names if name.endswith(".safetensors")}
    weights = [n for n in names if n.endswith(".safetensors") or (n.endswith(".bin") and Path(n).parent not in safe)]
    return [name for name in names if not name.endswith((".safetensors", ".bin"))] + weights if weights else []


def _in_folder(teacher: str, folder: Path, revision: str | None) -> ModelFiles:
    files = ModelFiles(folder, folder / _chosen_graph(teacher, _names_in(folder)), revision)
    if missing := [path for path in files.weights if not path.is_file()]:
        raise _no_model(teacher, missing[0].name)
    return files


def _chosen_graph(teacher: str, names: list[str]) -> str:
    """Choose the full-precision model among the files, or else the only model."""
    graphs = [name for name in names if re.fullmatch(r"(onnx/)?[^/]+\.onnx", name)]
    graph = next((name for name in _GRAPHS if name in graphs), graphs[0] if len(graphs) == 1 else None)
    if graph is None or TOKENIZER not in names:
        raise _no_model(teacher, "model.onnx" if graph is None else TOKENIZER)
    return graph


def _no_model(teacher: str, missing: str) -> InputError:
    return NotOnnxError(f"the teacher {teacher!r} is no ONNX sentence encoder, because it has no {missing}; {_REMEDY}")


def _refuse_classifier(teacher: str, folder: Path) -> None:
    """A model that began as a classifier is an encoder if it has since been given a pooling layer."""
    with suppress(ValueError, AttributeError, TypeError):
        kinds = [*filter(_CLASSIFIER.search, settings_in(folder / "config.json").get("architectures") or ())]
        if kinds and not any(folder.glob("*_Pooling")):
            raise not_an_encoder(teacher, f"it is a {kinds[0][:60]}")


def not_an_encoder(teacher: str, sign: str) -> InputError:
    return InputError(
        f"the teacher {teacher!r} is a classifier or a re-ranker ({sign}), and gives no vector for a text; "
        "choose a sentence encoder, also called an embedding model"
    )


def _base_model(folder: Path) -> str | None:
    """Return the one base model that the card's front matter names."""
    from huggingface_hub import metadata_load
    from yaml import YAMLError

    with suppress(OSError, ValueError, YAMLError):
        match (metadata_load(folder / "README.md") or {}).get("base_model"):
            case str(name) | [str(name)]:
                return name[:200]
    return None


def _download(teacher: str, revision: str | None) -> ModelFiles:
    with hub.explained(teacher, "the teacher", f"; {_REMEDY}"):
        commit, names = hub.listing(teacher, revision)
        # The small files come first, so that a model of the wrong kind is refused before its weights are fetched.
        folder = hub.fetch(
            teacher, revision, [name for name in names if name in _SMALL_FILES or _RECIPE.fullmatch(name)]
        )
        if folder:
            _refuse_classifier(teacher, folder)
        graph = _chosen_graph(teacher, names)
        folder = hub.fetch(teacher, revision, [graph])
        assert folder
        wanted = {path.relative_to(folder).as_posix() for path in ModelFiles(folder, folder / graph, commit).weights}
        hub.fetch(teacher, commit, [name for name in names if name in wanted])
    return _in_folder(teacher, folder, commit)
