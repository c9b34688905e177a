import json
import shutil

import pytest
from markdown_it import MarkdownIt

from evaluation import graded
from nearsay import InputError, NotFoundError

MARKUP = "<script>alert(1)</script><img src=x> $\\frac{$ | **b** [a](b) `c` &amp; {{ 7*7 }} 漢字"
LEAD = "The scores agree with people’s at -0.05 out of 1, down from 0.66."
NAME = "<b>$x^{$*_|"


@pytest.fixture(scope="module")
def report(live):
    """A drop between two versions and a tuning, with markup wherever a user can put it."""
    client = live.client
    pairs = [(f"{MARKUP}\n\x1b[31m", MARKUP, -9, NAME), *((*pair, "plain") for pair in graded.pairs())]
    client.datasets.add(NAME, pairs)
    client.datasets.add("untuned", graded.pairs(30, seed=3))
    graded.evaluated(client, NAME, spaces=[graded.import_space(live, NAME)])
    (run,) = graded.evaluated(client, NAME, spaces=[graded.import_space(live, NAME, spoiled=1)])
    client.tune("untuned", test=NAME, space=NAME, k1=[1, 2]).wait(60)
    made = client.reports.create([run.run], title=MARKUP)
    client.spaces.drop(NAME)
    client.datasets.drop(NAME)
    return made


def test_a_report_compares_with_the_version_before_and_outlives_both(client, report):
    assert report.flagged
    assert report.verdict.startswith(f"{NAME}@2 is significantly worse than {NAME}@1: pooled Pearson with blend")
    assert client.reports.list(limit=1, before=report.id + 1) == [report]
    content = json.loads(client.reports.render(report.id, "json"))
    assert [point["value"] for point in content["trends"][0]["points"]] == [run["pearson"] for run in content["runs"]]
    worst = content["worst"][0]["misses"][0]
    assert (worst["text_b"], worst["gold"]) == (MARKUP, -9)
    assert all(word["match"] == word["word"] for word in worst["alignment"] if word["side"] == "b")


def test_the_page_needs_nothing_else_puts_the_verdict_first_and_shows_markup_as_text(client, report):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program).new_page(viewport={"width": 390, "height": 800})
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("request", lambda request: requests.append(request.url))
        page.set_content(client.reports.render(report.id))
        assert page.inner_text("h1") == MARKUP
        assert page.inner_text("main").startswith(f"Flagged. {LEAD}\n\n{report.verdict}")
        assert page.locator("h2").all_inner_texts() == [
            "Comparison",
            "Trend across versions",
            "Scores against human scores",
            "Tuning",
            "What moved most",
            "Worst pairs",
        ]
        assert f"{MARKUP} \\x1b[31m" in page.inner_text(".miss")
        assert page.locator("script, b, a").count() == 0
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [768] * 4
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert (complaints, [url for url in requests if not url.startswith("data:")]) == ([], [])


def test_a_drop_on_a_dataset_that_has_grown_has_the_same_figures_in_verdict_table_and_plot(live, client, name):
    pairs = graded.pairs()
    for given, spoiled in ((pairs[: len(pairs) // 2], 0), (pairs, 1)):
        client.datasets.add(name, given)
        graded.import_space(live, name, spoiled=spoiled)
        runs = client.evaluate(name, spaces=[name]).wait(60)["runs"]
    report = client.reports.create(runs)
    (change,) = json.loads(client.reports.render(report.id, "json"))["changes"]
    before, after = (f"{change['diff'][end]:.4f}" for end in ("before", "after"))
    assert after != f"{client.runs.show(runs[0]).pearson:.4f}"
    assert "pairs that both runs have" in report.verdict and f"from {before} to {after}" in report.verdict
    compared, _ = client.reports.render(report.id).split("Each run by itself")
    assert f"<bdi>{after}</bdi>" in compared and f'alt="Before: {before}. After: {after}."' in compared


def test_markdown_shows_markup_as_text(client, report):
    tokens = MarkdownIt("commonmark").enable("table").parse(client.reports.render(report.id, "markdown"))
    spans = [span for token in tokens for span in token.children or ()]
    assert {span.type for span in spans} == {"text", "strong_open", "strong_close"}
    texts = [span.content for span in spans]
    assert texts[0] == MARKUP
    assert {f" {LEAD} {report.verdict}", f"{MARKUP} \\x1b[31m", f"{NAME}@2", NAME} <= set(texts)


def test_check_fails_on_a_flagged_report_and_writes_only_where_asked(live, report):
    done = live.run("report", report.id, "--check", "--output", "flagged.md")
    assert (done.returncode, done.stdout) == (3, f"report {report.id}, FLAGGED: {LEAD} {report.verdict}\n")
    assert (live.folder / "flagged.md").read_text() == live.client.reports.render(report.id, "markdown")
    with (live.folder / "flagged.md").open() as being_read:
        live.run("report", report.id, "--format", "json", "--output", "flagged.md")
        assert being_read.read(1) == "#" and json.loads((live.folder / "flagged.md").read_text())["id"] == report.id
    assert "cannot write" in live.refusal("report", report.id, "--output", "no/folder.json")


def test_the_latest_report_covers_the_runs_since_the_last_and_flags_no_gain(live, client, name, report):
    client.datasets.add(name, graded.pairs())
    graded.import_space(live, name, spoiled=1)
    graded.import_space(live, name)
    runs = graded.evaluated(client, name, spaces=[name, f"{name}@1"])
    latest = client.reports.latest()
    assert not latest.flagged
    assert latest.verdict.startswith(f"{name}@2 is significantly better than {name}@1")
    assert [run["run"] for run in json.loads(client.reports.render(latest.id, "json"))["runs"]] == [r.run for r in runs]
    assert client.reports.latest() == latest


def test_an_unknown_report_run_or_format_is_named(client, report):
    with pytest.raises(NotFoundError, match="no report 0"):
        client.reports.render(0)
    with pytest.raises(NotFoundError, match="no run 0"):
        client.reports.create([0])
    with pytest.raises(InputError, match="'pdf' is not a format"):
        client.reports.render(report.id, "pdf")
