import hashlib
import sys
import zipfile

import pytest

from nearsay.errors import InputError, UnavailableError
from nearsay.package_files import LEE, WORDLLAMA, Package
from nearsay.spaces.methods import word2vec


@pytest.mark.parametrize("package", [WORDLLAMA, LEE], ids=lambda package: package.name)
def test_the_files_are_the_same_whether_installed_or_fetched(package):
    assert [hashlib.sha256(path.read_bytes()).hexdigest() for path in package.files()] == [*package.digests.values()]


def test_word2vec_says_what_it_needs_where_gensim_is_left_out(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(InputError, match="word2vec needs gensim"):
        word2vec.start(None, None, word2vec.Options())


def test_a_package_that_is_not_installed_is_fetched_once_and_checked(tmp_path, monkeypatch):
    for name, value in {"XDG_CACHE_HOME": tmp_path, "PIP_FIND_LINKS": tmp_path, "PIP_NO_INDEX": 1}.items():
        monkeypatch.setenv(name, str(value))
    wheel = tmp_path / "toy_data-1-cp313-cp313-macosx_14_0_arm64.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("toy_data/table.txt", "right")
        archive.writestr("toy_data-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: toy-data\nVersion: 1\n")
        archive.writestr("toy_data-1.dist-info/WHEEL", "Wheel-Version: 1.0\n")

    def files(content, version="1"):
        return Package("toy-data", version, {"toy_data/table.txt": hashlib.sha256(content).hexdigest()}).files()

    with pytest.raises(UnavailableError, match="not the file that was expected"):
        files(b"other")
    (fetched,) = files(b"right")
    wheel.unlink()
    assert files(b"right") == [*fetched.parent.iterdir()] and fetched.read_text() == "right"
    with pytest.raises(UnavailableError, match=r"No matching distribution.*PIP_FIND_LINKS"):
        files(b"right", "2")
