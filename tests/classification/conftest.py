import json

import pytest


@pytest.fixture(scope="session")
def agreed(live):
    """Classifies texts in Python and in SQL, checks that the answers are the same, and returns Python's."""

    def classify(index, queries, key, least=None, where=None):
        found = live.client.classify_many(index, queries, label=key, min_confidence=least, where=where)
        statement = "SELECT c.* FROM unnest(%s::text[]) t, nearsay.classify(%s, t, %s, %s, %s) c"
        rows = live.sql(statement, queries, index, key, least, where and json.dumps(where))
        for answer, row in zip(found, rows, strict=True):
            plain = json.loads(json.dumps(answer, default=vars))
            for name, value in row.items():
                near = [pytest.approx(each, abs=3e-4) for each in value] if isinstance(value, list) else None
                assert plain[name] == (near or pytest.approx(value, abs=3e-4)), (name, answer.query)
        return found

    return classify
