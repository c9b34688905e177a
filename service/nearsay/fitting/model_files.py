"""Finding a sentence encoder's files, in a folder or on the Hugging Face hub."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nearsay.errors import InputError

TOKENIZER = "tokenizer.json"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
# The settings files of sentence-transformers, which say how token vectors are pooled into a text's vector.
_RECIPE = ("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json", "1_Pooling/config.json")
_SMALL_FILES = (TOKENIZER, "tokenizer_config.json", "config.json", "README.md", *_RECIPE)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_BASE_MODEL = re.compile(rf"^base_model:\s*(?:- )?({_HUB_NAME.pattern})\s*$", re.MULTILINE | re.ASCII)
_REMEDY = "give --teacher a folder that holds tokenizer.json and model.onnx, or use --teacher none with --label"


@dataclass(frozen=True)
class ModelFiles:
    """`recipe` is the folder with the settings of sentence-transformers, if there are any."""

    folder: Path
    graph: Path
    recipe: Path


def model_files(teacher: str) -> ModelFiles:
    """Find a model's files. A hub model is downloaded once, and is then used from the cache without the network."""
    if Path(teacher).is_dir():
        return _in_folder(teacher, Path(teacher), Path(teacher))
    if not _HUB_NAME.fullmatch(teacher):
        raise InputError(f"the teacher {teacher!r} is neither a folder nor a hub name such as owner/model; {_REMEDY}")
    folder = _downloaded(teacher, TOKENIZER)
    if folder is None or _graph(folder) is None:
        folder = _download(teacher)
    elif not any((folder / name).exists() for name in ("README.md", "modules.json")):
        # Another program cached only the files that it needed. Fetch the rest if possible, and otherwise use those.
        with suppress(InputError):
            folder = _download(teacher)
    original = _original(folder)
    return _in_folder(teacher, folder, (original and _downloaded(original, "modules.json")) or folder)


def _in_folder(teacher: str, folder: Path, recipe: Path) -> ModelFiles:
    graph = _graph(folder)
    if graph is None or not (folder / TOKENIZER).is_file():
        raise _no_model(teacher, "model.onnx" if graph is None else TOKENIZER)
    return ModelFiles(folder, graph, recipe)


def _no_model(teacher: str, missing: str) -> InputError:
    return InputError(f"the teacher {teacher!r} is no ONNX sentence encoder, for it has no {missing}; {_REMEDY}")


def _graph(folder: Path) -> Path | None:
    name = _chosen_graph([str(path.relative_to(folder)) for at in ("", "onnx/") for path in folder.glob(f"{at}*.onnx")])
    return None if name is None else folder / name


def _chosen_graph(names: list[str]) -> str | None:
    """Choose the full-precision model among the files, or else the only model."""
    graphs = [name for name in names if re.fullmatch(r"(onnx/)?[^/]+\.onnx", name)]
    return next((name for name in _GRAPHS if name in graphs), graphs[0] if len(graphs) == 1 else None)


def _original(folder: Path) -> str | None:
    """Return the base model that the card names, since an ONNX copy often lacks its settings for pooling and length."""
    card = folder / "README.md"
    if (folder / "modules.json").exists() or not card.exists():
        return None
    named = _BASE_MODEL.search(card.read_text("utf-8", "replace"))
    return named[1] if named else None


def _downloaded(model: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):
        if isinstance(path := try_to_load_from_cache(model, file), str):
            return Path(path).parent
    return None


def _download(teacher: str) -> Path:
    """Download a model. The graph comes last, so that an interrupted download is never taken for a whole one."""
    from huggingface_hub import hf_hub_download, list_repo_files
    from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

    try:
        names = list_repo_files(teacher)
        graph = _chosen_graph(names)
        if graph is None or TOKENIZER not in names:
            raise _no_model(teacher, "model.onnx" if graph is None else TOKENIZER)
        weights = (f"{graph}_data", f"{graph}.data")
        paths = {name: hf_hub_download(teacher, name) for name in names if name in (*_SMALL_FILES, *weights)}
        folder = Path(paths[TOKENIZER]).parent
        if original := _original(folder):
            with suppress(RepositoryNotFoundError):
                for name in set(list_repo_files(original)).intersection(_RECIPE):
                    hf_hub_download(original, name)
        hf_hub_download(teacher, graph)
    except InputError:
        raise
    except (RepositoryNotFoundError, HFValidationError):
        raise InputError(
            f"the teacher {teacher!r} is neither a folder nor a model that the hub offers; check its name, or {_REMEDY}"
        ) from None
    except Exception as error:
        # The hub's client lets through the errors of whichever HTTP library it has.
        cause = str(error).strip().partition("\n")[0][:120] or type(error).__name__
        raise InputError(f"the teacher {teacher!r} cannot be downloaded ({cause}); {_REMEDY}") from None
    return folder
