"""Which files a path stands for: itself, or those in a folder or a zip archive."""

import os
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from nearsay import limits
from nearsay.errors import InputError
from nearsay.readers.rows import notify

File = Path | zipfile.Path
STANDARD_INPUT = Path("/dev/stdin")

_HIDDEN = (".", "~$", "__MACOSX")  # the second marks Excel's lock files
# Spark and its relatives leave these beside the parts of a table.
_BOOKKEEPING = re.compile(r"_(SUCCESS|(committed|started)_\w+|(common_)?metadata|spark_metadata|temporary)")
_ABOUT_THE_DATA = re.compile(r"[\d_-]*(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)


def located(path: str | Path) -> File:
    """The file or folder that a user named, perhaps inside an archive, as in data.zip/train.csv."""
    if path == "-":
        return STANDARD_INPUT
    for outer in (Path(path), *Path(path).parents):
        if _is_archive(outer):
            inner = _opened(outer).joinpath(*Path(path).relative_to(outer).parts or [""])
            if inner.exists() or not inner.at:
                return inner
    if not os.access(path, os.F_OK):
        raise InputError(f"{shown(path)} does not exist; give the path of a local file")
    return Path(path)


def files_in(place: File) -> Iterator[File]:
    """Yield the file itself, or the files of a folder and its subfolders in sorted order, except hidden ones."""
    if not place.is_dir():
        yield place
        return
    try:
        entries: list[File] = [entry for entry in place.iterdir() if not entry.name.startswith(_HIDDEN)]
    except OSError as error:
        raise InputError(f"{shown(place)} cannot be read ({error.strerror}); check its permissions") from None
    for entry in sorted(entries, key=lambda entry: entry.name):
        if _BOOKKEEPING.fullmatch(entry.name):
            continue
        if isinstance(entry, zipfile.Path) and _ABOUT_THE_DATA.fullmatch(entry.name):
            notify("%s: passed over, as a note about the data", shown(entry))
        elif isinstance(entry, Path) and entry.is_symlink() and entry.is_dir():
            yield entry
        else:
            yield from files_in(_opened(entry) if isinstance(entry, Path) and _is_archive(entry) else entry)


def only_file(path: str | Path) -> File:
    files = list(files_in(located(path)))
    if len(files) != 1:
        raise InputError(f"{shown(path)} holds {len(files)} files; name one, such as {shown([*files, 'a.txt'][0])}")
    return files[0]


def common_folder(places: Sequence[File]) -> Path:
    """Return the deepest folder that holds all the given files and folders. A folder counts as holding itself."""
    folders = [_absolute(place if place.is_dir() else folder_of(place)).parts for place in places]
    return Path(*os.path.commonprefix(folders))  # noqa: RUF071 (these are lists of whole names)


def path_from(folder: Path, file: File) -> str | None:
    """Return a file's path from a folder above it, spelled alike on every system. A pipe has none."""
    if file is STANDARD_INPUT or not file.is_file():
        return None
    # macOS may store an accent apart from its letter.
    return shown(unicodedata.normalize("NFC", "/".join(_absolute(file).parts[len(folder.parts) :])))


def _absolute(place: File) -> Path:
    return Path(os.path.abspath(str(place)))  # noqa: PTH100 (Path.resolve would follow links)


def folder_of(file: File) -> File:
    return cast(File, file.parent)


def shown(path: str | File) -> str:
    """A path as messages give it: on one line, and storable whatever bytes it holds."""
    if path is STANDARD_INPUT:
        return "standard input"
    return re.sub("[\0-\x1f]", "?", os.fsencode(str(path)).decode(errors="replace"))


def check_unpacked_size(name: str, unpacked: int, packed: int) -> None:
    if unpacked > limits.DECOMPRESSED_BYTES:
        raise InputError(
            f"{name} holds more than the limit of {limits.DECOMPRESSED_BYTES:,} bytes "
            "once decompressed; split it into smaller files"
        )
    if unpacked > max(limits.COMPRESSION_RATIO_FROM_BYTES, limits.COMPRESSION_RATIO * packed):
        raise InputError(
            f"{name} unpacks to over the limit of {limits.COMPRESSION_RATIO} times its size; "
            "if it really is text, save it uncompressed"
        )


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and os.path.isfile(path)  # noqa: PTH113 (Path.is_file can raise)


def _opened(path: Path) -> zipfile.Path:
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise InputError(f"{shown(path)} is not a readable zip archive ({error}); copy it again") from None
    # zipfile never gives more of a member than the size that it declares.
    check_unpacked_size(shown(path), sum(member.file_size for member in archive.infolist()), path.stat().st_size)
    return zipfile.Path(archive)
