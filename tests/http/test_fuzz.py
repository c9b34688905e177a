"""Schemathesis against the served document. NEARSAY_TEST_EXAMPLES asks for a longer run."""

import os
from collections import Counter

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]
REAL = {
    "index": "tickets",
    "name": "tickets",
    "other": "other",
    "id": 1,
    "label": "lang",
    "left": "tickets",
    "right": "other",
}
EXAMPLES = int(os.environ.get("NEARSAY_TEST_EXAMPLES", 20))


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_document(serve, fresh):
    # A deployment of its own, whose worker is gone before the random jobs come.
    deployment = fresh()
    worker = deployment.start_worker(1)
    texts = [{"text": "I lost my card", "lang": "en"}, {"text": "a refund", "n": 2}, {"text": "Karte", "lang": "de"}]
    deployment.indexed("tickets", texts)
    deployment.client.corpora.add("other", ["a lost card"]).wait(120)
    deployment.client.matches.find("tickets", "other").wait(120)
    deployment.client.matches.find("tickets").wait(120)
    deployment.client.duplicates.find("tickets").wait(120)
    deployment.client.labels.suspects.find("tickets", label="lang").wait(120)
    deployment.client.labels.next.find("tickets", label="lang").wait(120)
    deployment.client.topics.find("tickets", topics=2).wait(120)
    deployment.client.classifications.start("tickets", ["a card"], label="lang").wait(120)
    deployment.client.searches.find("tickets", ["a card"]).wait(120)
    deployment.client.datasets.add("pairs", [("a cat", "a kitten", 5), ("a cat", "a dog", 3), ("a cat", "tax", 0)])
    deployment.client.reports.create(deployment.client.evaluate("pairs").wait(120)["runs"])
    deployment.kill(worker)
    answers = Counter()

    with serve(deployment.environment) as server:
        headers = {"Authorization": f"Bearer {server.write_token}"}
        schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json", headers=headers)

        def fuzz(operation, mode):
            @settings(max_examples=EXAMPLES, phases=[Phase.generate], database=None)
            @given(operation.as_strategy(generation_mode=mode), st.booleans())
            def holds(case, as_drawn):
                # A made-up name or id is refused before the other values are looked at.
                for part in () if as_drawn else (case.body, case.path_parameters):
                    if isinstance(part, dict):
                        part.update({key: value for key, value in REAL.items() if key in part})
                answers[operation.label, case.call_and_validate(headers=headers, checks=CHECKS).status_code] += 1

            holds()

        for operation in (found.ok() for found in schema.get_all_operations()):
            for mode in [GenerationMode.POSITIVE] if operation.path == "/health" else GenerationMode:
                fuzz(operation, mode)

    print(answers.total(), "requests:", sorted(answers.items()))
    assert {label for label, status in answers if status < 300} == {label for label, _ in answers}
