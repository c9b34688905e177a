import os

import pytest

from deployment import TESTS


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.syspath_prepend(TESTS.parent / "benchmarks")
    import tiny

    return tiny


def test_every_file_is_a_benchmark_unless_it_is_only_imported(tiny, tmp_path):
    sources = {
        "shared": "SIZE = 1",
        "imported_and_run": 'if __name__ == "__main__": pass',
        "without_a_main_part": "import shared\nfrom imported_and_run import something",
        "tiny": 'if __name__ == "__main__": pass',
    }
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    assert list(tiny.scripts(tmp_path)) == ["imported_and_run", "without_a_main_part"]


def test_a_script_passes_only_if_it_ends_well_and_in_time(tiny, tmp_path, monkeypatch):
    def passes(source):
        (tmp_path / "script.py").write_text(source)
        return tiny.passes(tmp_path / "script.py", dict(os.environ))

    assert passes("import sys; assert sys.argv[1:] == ['--tiny']")
    assert not passes("import a_package_that_is_missing")
    monkeypatch.setattr(tiny, "LIMIT_SECONDS", 0.2)
    assert not passes("import time; time.sleep(5)")
