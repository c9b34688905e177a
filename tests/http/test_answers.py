from dataclasses import asdict


def pages(api, address):
    while address:
        page = api.get(address).json()
        yield page["items"]
        address = page["next"]


def test_matches_are_found_by_a_job_and_read_in_pages(api, client, tickets, follow, refused):
    client.corpora.add("http asks?", ["lost card on a train", "stolen card", "refund arrival"]).wait(120)
    address = f"/v1/corpora/http%20asks%3F/matches/{tickets}"
    assert refused(api.get(address))[0] == 404
    arguments = {"left": "http asks?", "right": tickets, "explain": True}
    assert follow(api, api.post("/v1/jobs", json={"kind": "match", "arguments": arguments}))["result"]["matched"] == 3
    read = pages(api, f"{address}?limit=2")
    first = next(read)
    assert [match["match_id"] for match in first] == ["t1", "t2"]
    assert first[0]["explanation"][0]["match"] == "lost"
    client.matches.find("http asks?", tickets, min_score=1).wait(120)
    assert [[match["match_id"] for match in page] for page in read] == [["t3"]]
    wrong = api.post("/v1/jobs", json={"kind": "match", "arguments": {**arguments, "k": 2, "one_to_one": True}})
    assert refused(wrong)[0] == 422


def test_topics_are_found_by_a_job_and_read_with_the_read_token(api, server, tickets, follow, refused):
    request = {"kind": "topics", "arguments": {"index": tickets, "topics": 4}}
    assert follow(api, api.post("/v1/jobs", json=request))["state"] == "succeeded"
    reader = server.caller(server.read_token)
    (topics,) = pages(reader, f"/v1/indexes/{tickets}/topics")
    assert [topic["size"] for topic in topics] == [2, 1, 1, 1]
    texts = pages(reader, f"/v1/indexes/{tickets}/topics/texts?topic=1&limit=1")
    assert sorted([text["id"] for text in page] for page in texts) == [["t1"], ["t2"]]
    request["arguments"]["topics"] = 6
    assert "more than the 5" in refused(api.post("/v1/jobs", json=request))[2]


def test_texts_are_searched_and_classified_one_at_a_time_in_batches_and_by_a_job(api, client, tickets, follow, refused):
    texts, question = ["stolen card", "where is my refund", "!!!"], {"label": "topic", "min_confidence": 0.01}
    found = api.post("/v1/search/batch", json={"index": tickets, "texts": texts, "k": 2}).json()["items"]
    assert [[hit["id"] for hit in each["hits"]] for each in found] == [
        [hit.id for hit in client.search(tickets, text, 2).hits] for text in texts
    ]
    many = api.post("/v1/classify/batch", json={"index": tickets, "texts": texts, **question}).json()["items"]
    one = api.post("/v1/classify", json={"index": tickets, "text": texts[0], **question}).json()
    assert [one["label"], many[0]["label"], many[2]["label"]] == ["cards", "cards", None]
    address = f"/v1/indexes/{tickets}/classifications"
    assert follow(api, api.post(address, json={"texts": texts, **question}))["result"]["texts"] == 3
    stored = [each for page in pages(api, f"{address}?limit=2") for each in page]
    assert [each["label"] for each in stored] == [each["label"] for each in many]
    assert refused(api.post("/v1/classify", json={"index": tickets, "text": "card", "label": "absent"}))[0] == 422
    assert refused(api.post("/v1/search/batch", json={"index": tickets, "texts": texts, "k": 10_000}))[0] == 422


def test_duplicates_are_read_by_groups_and_can_be_filtered_sorted_and_counted(api, live, name, refused):
    texts = {"a": "lost card", "b": "late fee", "c": "broken printer"}
    rows = [{"id": f"{key}{n}", "text": texts[key], "n": n} for at, key in enumerate(texts) for n in range(2 + at)]
    live.indexed(name, [*rows, {"id": "a9", "text": "a lost card"}])
    live.client.duplicates.find(name, threshold=0.8).wait(120)
    address = f"/v1/indexes/{name}/duplicates"

    def groups(query):
        return ["".join(member["id"][0] for member in page) for page in pages(api, f"{address}?{query}")]

    assert groups("limit=2") == ["ccccaaa", "bbb"]
    assert groups("limit=1&sort=doubtful") == ["aaa", "cccc", "bbb"]
    assert groups('limit=1&where={"n": 2}') == ["cccc", "bbb"]
    counted = api.get(f"{address}?containing=Fee&count=true").json()
    assert (counted["count"], len(counted["items"]), counted["job"]) == (1, 3, live.client.duplicates.show(name).job)
    assert refused(api.get(f"{address}?where=n"))[0] == refused(api.get(f"{address}?sort=best"))[0] == 422


def test_one_list_is_grouped_asked_about_judged_and_looked_up_in(api, server, client, name, follow, refused):
    texts = ["Orbel KX420 drill", "Orbel KX420 drill", "Orbel KX450 drill", "garden hose"]
    client.corpora.add(name, [{"id": n, "text": text} for n, text in enumerate(texts)]).wait(120)
    follow(api, api.post("/v1/jobs", json={"kind": "match", "arguments": {"left": name}}))
    address = f"/v1/corpora/{name}"
    assert [(m["group"], m["id"]) for m in api.get(f"{address}/matches").json()["items"]] == [(1, "0"), (1, "1")]
    (question,) = api.get(f"{address}/questions?limit=1").json()["items"]
    assert question == asdict(client.matches.ask(name)[0])
    given = [{"id": 0, "match_id": "1", "same": True}, {"id": 0, "match_id": 2, "same": False}]
    assert api.post(f"{address}/verdicts", json={"verdicts": given, "by": "Desk 2"}).json()["added"] == 2
    wrong = api.post(f"{address}/verdicts", json={"verdicts": [{"id": 1, "match_id": 2, "same": True}]})
    assert refused(wrong)[0] == 422 and "contradicts" in wrong.text
    listed = [[(v["match_id"], v["given_by"]) for v in page] for page in pages(api, f"{address}/verdicts?limit=1")]
    assert listed == [[("1", "Desk 2")], [("2", "Desk 2")]]
    assert api.delete(f"{address}/verdicts?id=2&match_id=0").json() == {"withdrawn": 1}
    for record in ("ORBEL KX-450 drill", {"text": "ORBEL KX-450 drill", "note": "unused"}):
        found = server.caller(server.read_token).post("/v1/match", json={"left": name, "record": record, "k": 1})
        assert [match["match_id"] for match in found.json()["items"]] == ["2"]
