"""gensim, against which vector files are checked. A test that uses it skips on Python 3.14, where it has no wheel."""

import pytest


def datapath(name):
    return pytest.importorskip("gensim.test.utils").datapath(name)


def load_vectors(path, **options):
    return pytest.importorskip("gensim.models").KeyedVectors.load_word2vec_format(path, **options)
