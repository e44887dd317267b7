"""The report, in a real browser."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import curation
from curation.workflows.review.queues import QUEUES

from support import UNRULY, vote

MARKUP = " ".join(UNRULY[:-1])


@pytest.fixture
def opened(browser):
    """Opens a workspace's report, and fails on any error or any request for something else."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda sent: "report.html" in sent.url or problems.append(sent.url))

    def open_report(workspace):
        page.goto(curation.make_report(workspace=workspace).as_uri())
        page.wait_for_selector("#queue tbody tr")
        return page

    yield open_report
    page.close()
    assert not problems


@pytest.mark.slow
def test_markup_stays_text(opened, tmp_path):
    space = tmp_path / "space"
    curation.add_items(
        pd.DataFrame({"id": [1], "question": MARKUP, "answer": MARKUP}), "mine", workspace=space
    )
    vote(space, "v", [("mine:1", MARKUP, "no"), ("mine:1", "bo", "yes")])
    curation.decide("mine:1", "no", workspace=space)
    answers = pd.DataFrame({"id": ["mine:1"], "model": MARKUP, "label": "no"})
    curation.score(curation.make_release(workspace=space).path, answers, workspace=space)
    page = opened(space)
    expect(page.locator("#models")).to_contain_text(MARKUP)
    expect(page.locator(".said")).to_have_text(MARKUP)
    expect(page.locator("#annotators")).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.title()) == (0, "Curation report")


@pytest.mark.slow
def test_it_can_be_searched_filtered_and_paged_by_keyboard(opened, demo):
    page = opened(demo)
    expect(page.locator("header")).to_contain_text("simulated")
    while page.evaluate("document.activeElement.name") != "words":
        page.keyboard.press("Tab")
    page.keyboard.type("RIPE tomatoes")
    expect(page.locator("#queue tbody tr")).to_have_count(1)
    expect(page.locator("#queue tbody")).to_contain_text("yes → no (relabelled)")
    expect(page.locator("#queue tbody")).to_contain_text("the votes are 5 no")
    page.get_by_label("Search").fill("")
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator("#count")).to_have_text("26–50 of 60")
    page.locator("[name=status]").select_option("conflict")
    expect(page.locator("#count")).to_have_text("1–2 of 2")
    page.locator("[name=check]").select_option("corrupt_text")
    expect(page.locator("#count")).to_have_text("No item matches.")


@pytest.mark.slow
def test_it_fits_a_phone(opened, demo):
    page = opened(demo)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.slow
def test_all_five_corpora_fit_in_one_small_page(opened, corpora):
    page = opened(corpora)
    assert (corpora / "reports/report.html").stat().st_size < 10e6
    expect(page.locator("#count")).to_contain_text("of 78,202")
    expect(page.locator("#agreement")).to_contain_text("0.764 [")
    page.get_by_label("Search").fill("still shopping around")
    expect(page.locator("#queue tbody tr").first).to_contain_text("5 no")


@pytest.mark.slow
def test_rounds_corrections_open_items_and_phrases(opened, demo):
    curation.decide(
        "demo_answers:1", "no", corrections={"utterance": "A ripe quince."}, workspace=demo
    )
    curation.new_round("may", budget=5, audit=2, gold=1, source="demo_answers", workspace=demo)
    batch = curation.write_batch("may", demo / "batch.csv", workspace=demo)
    batch.assign(
        annotator="simulated-" + batch.groupby("key").cumcount().astype(str), label="other"
    ).to_csv(demo / "back.csv", index=False)
    curation.pull_round("may", from_=demo / "back.csv", simulated=True, workspace=demo)
    page = opened(demo)
    expect(page.locator("#rounds")).to_contain_text("The audit found 2 of 2 settled items wrong")
    expect(page.locator("#rounds")).to_contain_text("Gold accuracy")
    page.get_by_label("Search").fill('"ripe quince"')
    expect(page.locator(".said")).to_have_text("A ripe quince.corrected")
    page.get_by_label("Search").fill('"quince ripe"')
    expect(page.locator("#count")).to_have_text("No item matches.")
    page.locator("[data-round=may]").click()
    expect(page.locator("#queue tbody tr").first).to_be_visible()
    page.locator("[name=round]").select_option("")
    page.get_by_role("radio", name="Open items").click()
    expect(page.locator("#queue tbody tr")).to_have_count(len(curation.open_items(workspace=demo)))


@pytest.mark.slow
def test_every_queue_is_drawn(opened, demo):
    page = opened(demo)
    for queue in QUEUES:
        page.check(f"[name=queue][value={queue}]")
        size = int(page.inner_text(f"[data-count={queue}]"))
        expect(page.locator("#queue tbody tr")).to_have_count(min(size, 25))
