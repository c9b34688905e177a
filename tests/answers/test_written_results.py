import json

import pandas
import pyarrow.parquet


def test_duplicates_keep_their_own_columns(live, name):
    texts = [{"id": f"0{n}", "text": "=my card is lost", "lang": "en", "score": n} for n in (1, 2)]
    live.indexed(name, texts)
    (group,) = live.json("duplicates", name, "--output", "groups.parquet")["groups"]
    assert [member["id"] for member in group["members"]] == ["01", "02"]
    assert pandas.read_parquet(live.folder / "groups.parquet").to_dict("records")[1] == {
        "representative": "01", "id": "02", "score": 1, "text": "=my card is lost", "lang": "en", "input_score": 2
    }  # fmt: skip
    assert list(pandas.DataFrame(live.client.duplicates.list(name)).id) == ["01", "02"]


def test_compared_pairs_keep_their_rows(live):
    (live.folder / "pairs.csv").write_text(
        "id,note,question1,question2,blend\n007,,=a cat,=a cat,mine\n008,x,cat,tax,\n"
    )
    arguments = ("compare", "--pairs", "pairs.csv", "--measure", "blend", "--measure", "overlap")
    printed = live.run(*arguments, "--output", "compared.parquet", "--json").stdout.splitlines()
    written = pyarrow.parquet.read_table(live.folder / "compared.parquet").to_pylist()
    assert [*written[0].items()] == [
        ("id", "007"), ("note", None), ("question1", "=a cat"), ("question2", "=a cat"), ("input_blend", "mine"),
        ("blend", 1), ("overlap", 1),
    ]  # fmt: skip
    assert written[1]["blend"] == json.loads(printed[1])["scores"]["blend"]
    assert live.run("compare", "a", "a", "--output", "-").stdout == "text_a,text_b,blend\na,a,1.0\n"
    assert "cannot write" in live.refusal(*arguments, "--output", "absent/out.csv")
