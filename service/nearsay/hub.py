"""Downloading a model's files from the Hugging Face hub, with one line for each way in which that can fail."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nearsay.errors import InputError

_HUB_SECONDS = 10  # a limit on the wait for a model's list of files

is_name = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII).fullmatch


def cached(model: str, revision: str | None, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):
        if isinstance(path := try_to_load_from_cache(model, file, revision=revision), str):
            return Path(path).parent
    return None


def listing(model: str, revision: str | None) -> tuple[str | None, list[str]]:
    """Return the commit that a revision stands for, and its files."""
    from huggingface_hub import HfApi

    info = HfApi().model_info(model, revision=revision, timeout=_HUB_SECONDS)
    return info.sha, [file.rfilename for file in info.siblings or ()]


def fetch(
    model: str, revision: str | None, names: Iterable[str], progress: Callable[[float], None] | None = None
) -> Path | None:
    """Download files into the hub's cache, and return the model's folder there. `progress` restarts for each file."""
    from huggingface_hub import hf_hub_download

    bar = progress and _reporting(progress)
    folders = [
        Path(hf_hub_download(model, name, revision=revision, tqdm_class=bar)).parents[name.count("/")] for name in names
    ]
    return folders[-1] if folders else None


def _reporting(progress: Callable[[float], None]) -> Any:
    """Return a kind of progress bar that draws nothing, and calls `progress` instead."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, n: float = 1) -> None:
            self.n += n
            progress(min(self.n / self.total, 1) if self.total else 0)

    return Bar


@contextmanager
def explained(model: str, role: str, remedy: str, place: str = "on the workers") -> Iterator[None]:
    """Turn any failure into an InputError. `place` says where the download runs."""
    from huggingface_hub.errors import GatedRepoError, HFValidationError, RevisionNotFoundError

    try:
        yield
    except InputError:
        raise
    except Exception as error:
        # The hub's client lets through the errors of whichever HTTP library it has, and may wrap a refusal.
        causes = (error, error.__cause__)
        statuses = {getattr(getattr(each, "response", None), "status_code", None) for each in causes}
        if any(isinstance(each, GatedRepoError) for each in causes):
            problem = f"is gated; accept its terms on the hub, and set HF_TOKEN {place}"
        elif isinstance(error, RevisionNotFoundError):
            problem = "has no such revision; give --teacher-revision one of its branches, tags or commits"
        elif isinstance(error, HFValidationError) or statuses & {401, 403, 404}:
            problem = (
                f"is neither a folder {place} nor a model that the hub offers; "
                "check its name and revision, or set HF_TOKEN if it is private"
            )
        else:
            cause = str(error).strip().partition("\n")[0][:120] or type(error).__name__
            problem = f"cannot be downloaded ({cause}){remedy}"
        raise InputError(f"{role} {model!r} {problem}") from None
