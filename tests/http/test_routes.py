import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from urllib.parse import quote

import pytest

from nearsay import limits
from nearsay.http import bounds

JSON = {"Content-Type": "application/json"}


def test_texts_are_uploaded_indexed_and_found_over_http_alone(api, follow, name):
    texts = ["Where is my parcel?", {"id": 7, "text": "I forgot my password", "lang": "en", "metadata": {"n": 1}}]
    upload = api.post(f"/v1/corpora/{name}/texts", json={"texts": texts})
    build = api.post("/v1/jobs", json={"kind": "index.build", "arguments": {"name": name, "corpus": name}})
    assert upload.headers["Location"] == f"/v1/jobs/{upload.json()['id']}"
    assert follow(api, upload)["result"]["added"] == 2
    assert follow(api, build)["state"] == "succeeded"
    (hit,) = api.post("/v1/search", json={"index": name, "text": "reset a password", "k": 1}).json()["hits"]
    assert (hit["id"], hit["text"], hit["metadata"]) == ("7", "I forgot my password", {"lang": "en", "n": 1})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": 2, "explain": True, "measure": "STS_query", "k1": 2.0, "b": 0.1},
        {"k": limits.K, "exact": True, "where": {"topic": {"$in": ["cards", "app"]}}},
        {"min_score": 0.4, "candidates": 3},
    ],
)
def test_a_search_gives_what_the_python_client_gives(api, client, tickets, options):
    found = api.post("/v1/search", json={"index": tickets, "text": "missing card", **options}).json()
    assert found["hits"]
    assert found == asdict(client.search(tickets, "missing card", **options))


def test_a_comparison_gives_what_the_python_client_gives(api, client, tickets):
    asked = {"text_a": "a lost card", "text_b": "a missing card", "measures": ["overlap", "sts"], "index": tickets}
    found = api.post("/v1/compare", json={**asked, "explain": True}).json()
    assert found == asdict(client.compare(**asked, explain=True))
    assert found["scores"]["overlap"] == pytest.approx(2 / 3, abs=1e-4)


def test_a_text_that_cannot_be_stored_is_named_and_the_rest_are_kept(api, follow, name):
    body = json.dumps({"texts": ["kept", "nul \0", "half \ud800", " "]})
    result = follow(api, api.post(f"/v1/corpora/{name}/texts", content=body, headers=JSON))["result"]
    assert (result["added"], result["skipped"]) == (1, 3)
    assert "item 2" in json.dumps(result)


def test_hits_too_large_to_hold_are_refused_and_fewer_are_not(api, live, refused, name):
    text = "card".ljust(limits.TEXT_CHARACTERS, "!")
    live.indexed(name, [{"id": n, "text": text} for n in range(limits.HITS_BYTES // len(text) + 1)])
    status, _, message = refused(api.post("/v1/search", json={"index": name, "text": "card", "k": limits.K}))
    assert (status, "ask for fewer" in message) == (422, True)
    assert len(api.post("/v1/search", json={"index": name, "text": "card", "k": 3}).json()["hits"]) == 3
    assert len(api.get("/", params={"index": name, "q": "card"}).text) < len(text)


def test_a_name_stays_a_name(api, client, follow):
    name = "Über'; DROP <b>?#%2F"
    follow(api, api.post(f"/v1/corpora/{quote(name)}/texts", json={"texts": ["a text"]}))
    assert client.corpora.show(name).texts == 1


def test_repeats_with_one_idempotency_key_make_one_job_even_at_once(api, live, follow, name):
    def upload(_=None):
        return api.post(f"/v1/corpora/{name}/texts", json={"texts": ["a", "b"]}, headers={"Idempotency-Key": name})

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(upload, range(8)))
    follow(api, answers[0])
    answers.append(upload())
    (job,) = live.sql("SELECT id FROM nearsay.jobs WHERE arguments ->> 'name' = %s", name)
    assert {(answer.status_code, answer.headers["Location"]) for answer in answers} == {(202, f"/v1/jobs/{job['id']}")}
    assert answers[-1].json()["state"] == "succeeded"


def test_an_idempotency_key_with_other_texts_is_a_conflict(api, client, follow, refused, name):
    def upload(*texts, corpus=name):
        return api.post(f"/v1/corpora/{corpus}/texts", json={"texts": texts}, headers={"Idempotency-Key": name})

    job = follow(api, upload({"id": "1", "text": "first", "lang": "en"}))
    assert upload({"lang": "en", "text": "first", "id": "1"}).json()["id"] == job["id"]
    for other in (
        upload({"id": "1", "text": "second", "lang": "en"}),
        upload({"id": "1", "text": "first", "lang": "de"}),
        upload({"id": "1", "text": "first", "lang": "en"}, corpus="another"),
    ):
        assert refused(other)[:2] == (409, "conflict")
    assert client.corpora.show(name).revision == 1


def test_an_idempotency_key_holds_a_job_to_its_arguments_and_a_refusal_does_not_use_it_up(api, tickets, name):
    def refresh(index):
        body = {"kind": "index.refresh", "arguments": {"name": index}}
        return api.post("/v1/jobs", json=body, headers={"Idempotency-Key": name})

    assert refresh("absent").status_code == 404
    assert refresh(tickets).json()["id"] == refresh(tickets).json()["id"]
    assert refresh("absent").status_code == 409


def test_pages_of_jobs_hold_each_job_once_and_keep_their_filter(api, live, follow, name):
    for number in range(3):
        follow(api, api.post(f"/v1/corpora/{name}/texts", json={"texts": [f"text {number}"]}))
    stored = [row["id"] for row in live.sql("SELECT id FROM nearsay.jobs WHERE state = 'succeeded' ORDER BY id DESC")]
    limit = min(len(stored) // 3, bounds.PAGE_ITEMS)
    address, seen = f"/v1/jobs?state=succeeded&limit={limit}&before={stored[0] + 1}", []
    while address:
        assert "state=succeeded" in address
        page = api.get(address).json()
        assert 0 < len(page["items"]) <= limit
        seen += [job["id"] for job in page["items"]]
        address = page["next"]
    assert seen == stored


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/v1/search", {"index": "absent"}, 404, "absent"),
        ("/v1/search", {"k": 0}, 422, "k: "),
        ("/v1/search", {"k": limits.K + 1}, 422, "10000"),
        ("/v1/search", {"k": 101, "explain": True}, 422, "at most 100"),
        ("/v1/search", {"text": "x" * (limits.QUERY_CHARACTERS + 1)}, 422, "20000"),
        ("/v1/search", {"text": "half \ud800"}, 422, "text: "),
        ("/v1/search", {"index": "nul \0"}, 422, ""),
        ("/v1/search", {"measure": "overlap"}, 422, "pairs only"),
        ("/v1/search", {"where": {"n": {"$near": 1}}}, 422, "$near"),
        ("/v1/search", {"min_score": float("nan")}, 422, "finite"),
        ("/v1/search", {"top_k": 3}, 422, "top_k"),
        ("/v1/compare", {"text_a": "a"}, 422, "text_b"),
        ("/v1/compare", {"text_a": "a", "text_b": "b", "space": "absent"}, 404, "absent"),
        ("/v1/corpora/a@1/texts", {"texts": ["a"]}, 422, "cannot be a name"),
        ("/v1/corpora/a/texts", {"texts": [" "]}, 422, "no texts"),
        ("/v1/corpora/a/texts", {"texts": ["a", {"id": "1"}]}, 422, "texts.1.text"),
        ("/v1/corpora/a/texts", {"texts": ["a"] * (bounds.UPLOAD_TEXTS + 1)}, 422, "50000"),
        ("/v1/corpora/a/texts", {"texts": ["a", "x" * (limits.STORED_CHARACTERS + 1)]}, 422, "item 2"),
        ("/v1/jobs", {"kind": "space.import", "arguments": {"name": "a", "source": "a.vec"}}, 422, "index.build"),
        ("/v1/jobs", {"kind": "corpus.add", "arguments": {"name": "a", "path": "a.csv"}}, 422, "path"),
        ("/v1/jobs", {"kind": "index.build", "arguments": {"name": "a", "corpus": "absent"}}, 404, "absent"),
        ("/v1/jobs/0", None, 422, "id: "),
        (f"/v1/jobs/{2**63 - 1}", None, 404, "no job"),
        (f"/v1/runs/{2**62}", None, 404, "no run"),
        (f"/v1/reports/{2**62}", None, 404, "no report"),
        ("/v1/jobs?limit=101", None, 422, "limit: "),
        ("/v1/jobs?state=done", None, 422, "succeeded"),
        ("/v1/search", None, 405, "GET"),
        ("/docs", None, 404, "no such route"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line_that_names_it(api, tickets, refused, path, body, status, cause):
    if body is None:
        response = api.get(path)
    else:
        usual = {"index": tickets, "text": "card"} if path == "/v1/search" else {}
        response = api.post(path, content=json.dumps(usual | body), headers=JSON)
    found, _, message = refused(response)
    assert found == status
    assert cause in message
    assert "\n" not in message


@pytest.mark.parametrize(
    "body", [b"{'index': 1}", b'{"text": "\xff"}', b"[" * 100_000], ids=["quotes", "bytes", "deep"]
)
def test_a_body_that_is_not_json_is_told_apart_from_a_wrong_value(api, refused, body):
    assert refused(api.post("/v1/search", content=body, headers=JSON))[:2] == (400, "malformed")


def test_json_sent_as_a_form_is_told_to_name_its_type(api, refused):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    status, _, message = refused(api.post("/v1/compare", content='{"text_a": "a", "text_b": "b"}', headers=form))
    assert (status, "application/json" in message) == (415, True)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "body", "limit"),
    [
        ("/v1/compare", b'{"text_a": "a", "text_b": "b"}', bounds.BODY_BYTES),
        ("/v1/corpora/padded/texts", b'{"texts": ["a"]}', bounds.UPLOAD_BYTES),
    ],
    ids=["query", "upload"],
)
def test_a_body_is_taken_up_to_its_limit_and_no_further(api, refused, path, body, limit, chunked):
    def send(size):
        return api.post(path, content=iter([body.ljust(size)]) if chunked else body.ljust(size), headers=JSON)

    assert refused(send(limit + 1))[:2] == (413, "too_large")
    assert send(limit).is_success


def test_an_evaluation_started_over_http_is_read_back_as_runs(api, client, follow, name):
    client.datasets.add(name, [("a cat", "a kitten", 5), ("a cat", "a dog", 3), ("a cat", "tax law", 0)])
    body = {"kind": "evaluate", "arguments": {"dataset": name, "measures": ["blend", "align"]}}
    older, newer = sorted(follow(api, api.post("/v1/jobs", json=body))["result"]["runs"])
    first = api.get("/v1/runs", params={"limit": 1, "before": newer + 1}).json()
    assert [page["items"][0]["run"] for page in (first, api.get(first["next"]).json())] == [newer, older]
    shown = api.get(f"/v1/runs/{newer}").json()
    assert shown == first["items"][0]
    assert shown["pearson"] == client.runs.show(newer).pearson > 0.8


def test_a_report_is_listed_and_read_in_each_format(api, client, report):
    (listed,) = api.get("/v1/reports", params={"limit": 1, "before": report + 1}).json()["items"]
    assert listed["id"] == report
    for format, media in (("json", "application/json"), ("html", "text/html"), ("markdown", "text/markdown")):
        response = api.get(f"/v1/reports/{report}", params={"format": format})
        assert response.headers["Content-Type"].startswith(media)
        assert response.text == client.reports.render(report, format=format)


def test_the_routes_are_the_promised_ones(api):
    paths = api.get("/openapi.json").json()["paths"]
    assert {f"{method.upper()} {path}" for path in paths for method in paths[path]} == {
        "GET /health",
        "POST /v1/search",
        "POST /v1/search/batch",
        "POST /v1/classify",
        "POST /v1/classify/batch",
        "POST /v1/indexes/{name}/classifications",
        "GET /v1/indexes/{name}/classifications",
        "POST /v1/indexes/{name}/searches",
        "GET /v1/indexes/{name}/searches",
        "GET /v1/indexes/{name}/duplicates",
        "GET /v1/indexes/{name}/labels/next",
        "GET /v1/indexes/{name}/labels/suspects",
        "GET /v1/indexes/{name}/topics",
        "GET /v1/indexes/{name}/topics/texts",
        "GET /v1/corpora/{name}/matches/{other}",
        "GET /v1/corpora/{name}/matches",
        "GET /v1/corpora/{name}/questions",
        "GET /v1/corpora/{name}/verdicts",
        "POST /v1/corpora/{name}/verdicts",
        "DELETE /v1/corpora/{name}/verdicts",
        "POST /v1/match",
        "POST /v1/compare",
        "POST /v1/corpora/{name}/texts",
        "POST /v1/jobs",
        "GET /v1/jobs",
        "GET /v1/jobs/{id}",
        "GET /v1/runs",
        "GET /v1/runs/{id}",
        "GET /v1/reports",
        "GET /v1/reports/{id}",
    }


def test_no_job_takes_a_file_or_an_address(api):
    schemas = api.get("/openapi.json").json()["components"]["schemas"]
    arguments = {name: schema for name, schema in schemas.items() if name.endswith("Arguments")}
    assert "disambiguator" in arguments["SpaceBuildArguments"]["properties"]
    for name, schema in arguments.items():
        assert schema["additionalProperties"] is False, name
        for field in schema["properties"]:
            assert not re.search("path|file|folder|dir$|source|ur[li]|host|address|endpoint|hook|output", field), name


def test_a_path_in_place_of_a_name_or_a_text_is_not_opened(api, follow, refused, tmp_path, name):
    file = tmp_path / "texts.txt"
    file.write_text("the file's own words\n")
    api.post(f"/v1/corpora/{name}/texts", json={"texts": [str(file)]})
    follow(api, api.post("/v1/jobs", json={"kind": "index.build", "arguments": {"name": name, "corpus": name}}))
    hits = api.post("/v1/search", json={"index": name, "text": "own words"}).json()["hits"]
    assert [hit["text"] for hit in hits] == [str(file)]
    assert refused(api.post("/v1/compare", json={"text_a": "a", "text_b": "b", "space": str(file)}))[0] == 404
