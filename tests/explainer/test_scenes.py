"""Work every control of every scene in the repository's story, and hold its figures to data/derived/."""

from collections import Counter
from decimal import Decimal

import pytest

from ledgerpress.press.scenes import SCENES
from support.story import card_on, cards_of, facts_of, numbers_in, rows_of, shows

OUTCOMES = ("correct", "partial", "wrong", "abstained")


def scene(page, name):
    return page.locator(f"[data-scene={name}]").first


def run_labelled(derived, label):
    (run,) = derived("runs", label=label)
    return run


def each_run(box, derived):
    """Press each button in turn, and give its run and the one panel that it leaves on show."""
    buttons = box.locator(".runs button").all()
    assert len(buttons) > 1
    for button in buttons:
        button.click()
        assert box.locator(".runs [aria-pressed=true]").all_inner_texts() == [button.inner_text()]
        panel = box.locator(".panel:visible")
        assert panel.locator(".panel-title").inner_text().startswith(button.inner_text())
        yield run_labelled(derived, button.inner_text()), panel


def assert_bill(facts, run):
    billed, base = facts["Billed"]
    assert shows(billed, run["usd"]) and shows(base, run["usd_base"])


def test_the_window_has_every_request_of_each_run(page, derived):
    for run, panel in each_run(scene(page, "window_trace"), derived):
        rows = derived("window_trace", run=run["run"])
        for card, row in zip(cards_of(panel.locator(".deck")), rows, strict=True):
            assert shows(card["title"], row["request"]) and shows(card["Prompt tokens"], row["prompt"])
            assert shows(card["Read from cache"], row["cache_share"])
            assert numbers_in(card["Billed"] + card["At base rates"]) == [
                Decimal(row["usd"]),
                Decimal(row["usd_base"]),
            ]
            assert ("Follows" in card) == bool(row["rotation"])
        facts = facts_of(panel)
        assert shows(facts["Peak prompt"][0], run["peak_prompt"]) and shows(
            facts["Rotations"][0], run["rotations"]
        )
        assert_bill(facts, run)
        assert bool(panel.locator(".lane.window-rotation i").count()) == (run["rotations"] != "0")


def test_the_window_is_drawn_to_the_scale_of_its_budget_and_tier(page, derived):
    for run, panel in each_run(scene(page, "window_trace"), derived):
        edges = "e => [e.getBoundingClientRect().top, e.getBoundingClientRect().bottom]"
        floor = panel.locator(".ink").evaluate(edges)[1]
        budget, tier = (
            floor - panel.locator(f".limit.window-{kind}").evaluate(edges)[1] for kind in ("budget", "tier")
        )
        peak = floor - panel.locator(".fill").evaluate(edges)[0]
        row = derived("window_trace", run=run["run"])[0]
        px_a_token = budget / int(row["budget_tokens"])
        assert tier == pytest.approx(int(row["tier_tokens"]) * px_a_token, abs=2)
        assert peak == pytest.approx(int(run["peak_prompt"]) * px_a_token, abs=2)


def test_each_score_has_its_bill_and_its_recovery_record(page, derived):
    store_runs = {row["run"] for row in derived("stores")}
    for box in page.locator("[data-scene=score_against_cost]").all():
        places, grades = {}, set()
        for mark in box.locator("[data-mark]:visible").all():
            mark.scroll_into_view_if_needed()
            at = mark.bounding_box()
            page.mouse.move(at["x"] + at["width"] / 2, at["y"] + at["height"] / 2)
            card = card_on(page)
            run = run_labelled(derived, card["title"])
            assert card["Correct"] == f"{run['correct']} of {run['questions']}"
            assert card["Recovery"] == (run["recovery"] or "not available")
            assert shows(card["Billed"], run["usd"]) and shows(card["At base rates"], run["usd_base"])
            assert ("diamond" in mark.get_attribute("class")) == (run["run"] in store_runs)
            places[Decimal(run["usd"])] = at["x"] + at["width"] / 2
            grades.add(run["grade"])
        assert len(grades) == 1 and len(places) == box.locator(".roll li").count()
        assert [places[usd] for usd in sorted(places)] == sorted(places.values())
        box.locator(".roll li").first.hover()
        assert box.locator(".point.lit").count() == 1


def test_the_grid_has_every_answer_and_both_margins(page, derived):
    grid = scene(page, "exam_grid").locator(".exam").first
    cards = iter(cards_of(grid.locator(".deck")))
    correct = Counter()
    for row in grid.locator(".sitting:not(.edge)").all():
        run = run_labelled(derived, row.locator(".who").inner_text())
        answers = sorted(derived("exam_answers", run=run["run"]), key=lambda answer: int(answer["ordinal"]))
        drawn = row.locator("i").evaluate_all("marks => marks.map(mark => mark.className)")
        assert drawn == [f"mark outcome-{answer['outcome']}" for answer in answers]
        for answer in answers:
            card = next(cards)
            assert card["Question"] == answer["question"] and card["Outcome"].startswith(answer["outcome"])
            correct[int(answer["ordinal"])] += answer["outcome"] == "correct"
        assert row.locator(".margin").inner_text() == f"{run['correct']} of {run['questions']}"
        assert row.locator("small").inner_text() == f"Recovery: {run['recovery']}"
    margin = grid.locator(".sitting").last.locator(".cells > span").all_inner_texts()
    assert margin == [str(count) for count in correct.values()]


def test_outcomes_differ_in_shape_as_well_as_colour(page):
    marks = [scene(page, "exam_grid").locator(f".legend .outcome-{outcome}") for outcome in OUTCOMES]
    for feature in ("maskImage", "backgroundColor"):
        assert len({mark.evaluate(f"mark => getComputedStyle(mark).{feature}") for mark in marks}) == 4


def test_a_question_is_followed_by_menu_by_click_and_by_key(page, derived):
    grid = scene(page, "exam_grid").locator(".exam").first
    runs = [
        run_labelled(derived, label)["run"]
        for label in grid.locator(".sitting:not(.edge) .who").all_inner_texts()
    ]

    def assert_following(ordinal):
        assert grid.locator(".edge .followed").first.inner_text() == str(ordinal)
        assert grid.locator(".followed i").count() == len(runs)
        outcomes = Counter(
            row["outcome"] for row in derived("exam_answers", ordinal=ordinal) if row["run"] in runs
        )
        assert all(
            f"{count} {outcome}" in grid.locator(".readout").inner_text()
            for outcome, count in outcomes.items()
        )

    grid.locator("select").select_option(label="5")
    assert_following(5)
    grid.locator("[data-mark]").nth(8).click()
    assert_following(9)
    for key in ("Home", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    assert_following(2)
    page.keyboard.press("Enter")
    assert grid.locator(".followed").count() == 0


def test_each_wrong_answer_is_traced_to_its_brief(page, derived):
    traced = 0
    for run, panel in each_run(scene(page, "brief_pull"), derived):
        seated = [row["ordinal"] for row in derived("exam_answers", run=run["run"], seated="true")]
        assert panel.locator(".seated b").all_inner_texts() == seated
        (totals,) = derived("brief_pull", run=run["run"])
        facts = facts_of(panel)
        assert numbers_in(" ".join(facts["Wrong"])) == [int(totals["wrong"]), int(totals["pulled"])]
        assert facts["Correct"][1] == f"recovery: {run['recovery']}"
        cards = cards_of(panel.locator(".deck"))
        links = derived("brief_links", run=run["run"], link="pulled")
        assert panel.locator("button.trace").count() == bool(links)
        for link in links:
            panel.locator("button.trace").click()
            assert numbers_in(panel.locator(".readout").inner_text())[:2] == [
                int(link["ordinal"]),
                int(link["brief"]),
            ]
            assert panel.locator(".seats .traced b").inner_text() == link["ordinal"]
            assert numbers_in(cards[int(link["ordinal"]) - 1]["Wrong answer found in"])[0] == int(
                link["brief"]
            )
            traced += 1
        if links:
            panel.get_by_role("button", name="Show them all").click()
            assert panel.locator(".traced").count() == 0
    assert traced


def test_store_calls_add_up_beside_a_tool_never_called(page, derived):
    box = scene(page, "store_calls")
    for panel in box.locator(".stage").all():
        run = run_labelled(derived, panel.locator(".panel-title").inner_text())
        calls = derived("store_calls", run=run["run"])
        cards = cards_of(panel.locator(".deck"))
        assert len(cards) == len({call["request"] for call in calls})
        for card in cards:
            so_far = Counter(
                call["access"] for call in calls if int(call["request"]) <= numbers_in(card["title"])[0]
            )
            assert shows(card["Reads so far"], so_far["read"]) and shows(
                card["Writes so far"], so_far["write"]
            )
        (unused,) = derived("tool_use", run=run["run"], never_called="true")
        line = box.locator(".unused li", has_text=run["label"]).inner_text()
        assert unused["tool"] in line and f"0 of {unused['run_calls']} tool calls" in line


def test_the_dots_of_a_bill_add_up_to_it(page, derived):
    box = scene(page, "bill_dots")
    (unit,) = numbers_in(box.locator(".legend li").first.inner_text())
    for bill in box.locator(".stage").all():
        run = run_labelled(derived, bill.locator(".payer").evaluate("payer => payer.firstChild.data.trim()"))
        cards = cards_of(bill.locator(".deck"))
        if Decimal(run["usd_out_of_band"]):
            last = cards.pop()
            assert last["title"] == "Out of band" and shows(last["Billed"], run["usd_out_of_band"])
        requests = derived("requests", run=run["run"], kind="conversation")
        assert bill.locator(".dots i").count() == len(cards) == -(-len(requests) // int(unit))
        for field, column in (("Billed", "usd"), ("At base rates", "usd_base")):
            assert sum(numbers_in(card[field])[0] for card in cards) == sum(
                Decimal(row[column]) for row in requests
            )
        assert shows(bill.locator(".billed b").inner_text(), run["usd"])
        assert shows(bill.locator(".base b").inner_text(), run["usd_base"])


def test_base_rates_take_the_surcharge_off_the_bar(page, derived):
    box = scene(page, "bill_dots")
    bill = box.locator(".stage:has(.dollars .over)").first
    run = run_labelled(derived, bill.locator(".payer").evaluate("payer => payer.firstChild.data.trim()"))
    widths = {}
    for button, column in (("At base rates", "usd_base"), ("As billed", "usd")):
        box.get_by_role("button", name=button).click()
        widths[column] = sum(part.bounding_box()["width"] for part in bill.locator(".dollars span").all())
        assert bill.locator(".billed").is_visible() and bill.locator(".base").is_visible()
    assert widths["usd_base"] / widths["usd"] == pytest.approx(
        float(run["usd_base"]) / float(run["usd"]), abs=0.01
    )


def test_every_break_and_withdrawal_has_its_card(page, derived):
    for run, panel in each_run(scene(page, "cache_retention"), derived):
        cards = {card["title"]: card for card in cards_of(panel.locator(".deck"))}
        for row in derived("cache_breaks", run=run["run"]):
            card = cards.pop(f"Break at request {row['request']}")
            assert (card["Cause"], card["Basis"]) == (row["cause"].replace("_", " "), row["basis"])
            assert shows(card["Tokens lost"], row["tokens_lost"]) and shows(
                card["Cost of the break"], row["usd"]
            )
        for row in derived("withdrawal_requests", run=run["run"]):
            card = cards.pop(f"Withdrawal at request {row['request']}")
            assert shows(card["Results withdrawn"], row["results"]) and shows(
                card["Read from cache"], row["cache_share"]
            )
        assert cards == {}
        assert shows(facts_of(panel)["Cost of breaks"][0], run["usd_cache_breaks"])


def test_each_policy_shows_its_misses_and_whether_it_finished(page, derived):
    stopped = 0
    for run, panel in each_run(scene(page, "policy_lab"), derived):
        (record,) = derived("miss_totals", run=run["run"])
        facts = facts_of(panel)
        assert shows(facts["Missed facts"][0], record["misses"]) and shows(
            facts["Rotations"][0], run["rotations"]
        )
        assert ("stopped" in " ".join(facts["Missed facts"])) == (record["completed"] == "false")
        stopped += record["completed"] == "false"
        assert_bill(facts, run)
        assert sum(int(card.get("Missed facts", 0)) for card in cards_of(panel.locator(".deck"))) == int(
            record["misses"]
        )
    assert stopped


@pytest.mark.parametrize(
    ("fidelity", "compactions", "survival"),
    [
        (70, 8, "5.8%"),
        (50, 4, "6.3%"),
        (85, 2, "72.3%"),
        (100, 8, "100.0%"),
        (10, 8, "under 0.1%"),
        (90, 4, "65.6%"),
    ],
)
def test_the_sliders_work_the_formula(page, fidelity, compactions, survival):
    loss = scene(page, "policy_lab").locator(".loss")
    loss.get_by_role("slider", name="Fidelity").fill(str(fidelity))
    loss.get_by_role("slider", name="Compactions").fill(str(compactions))
    assert loss.locator("[data-value=survival]").inner_text() == survival
    down = float(loss.locator(".marker").evaluate("marker => parseFloat(marker.style.top)"))
    assert down == pytest.approx(100 - 100 * (fidelity / 100) ** compactions, abs=0.01)
    assert "a formula, not data" in loss.locator(".legend").inner_text()


def test_counted_survival_stands_beside_the_formula(page, derived):
    cards = cards_of(scene(page, "policy_lab").locator(".loss .deck"))
    assert cards
    for card in cards:
        label, _, after = card["title"].rpartition(", after ")
        (row,) = derived(
            "survival", run=run_labelled(derived, label)["run"], compactions=numbers_in(after)[0]
        )
        assert shows(card["Still in the window"], row["survival"])


@pytest.mark.parametrize("name", SCENES)
def test_each_scene_has_its_grade_its_table_its_csv_and_its_twin(page, story, derived, name):
    box = scene(page, name)
    data = rows_of(story / "site" / box.get_by_role("link", name="Download CSV").get_attribute("href"))
    runs = {row["run"]: row for row in derived("runs")}
    assert {runs[row["run"]]["grade"] for row in data} == set(
        box.locator(".scene-grades span").all_text_contents()
    )
    box.locator("summary").click()
    labels = set(box.locator("table").first.locator("td:first-child").all_inner_texts())
    assert data and {runs[row["run"]]["label"] for row in data} <= labels
    box.locator("summary").click()
    assert all((story / f"figures/{name}.{suffix}").is_file() for suffix in ("svg", "pdf", "png"))


def test_the_data_table_follows_the_run_on_show(page, derived):
    box = scene(page, "window_trace")
    box.locator("summary").click()
    for run, _ in each_run(box, derived):
        prompts = box.locator(".card-tables td:nth-child(2)").all_inner_texts()
        assert prompts == [f"{int(row['prompt']):,}" for row in derived("window_trace", run=run["run"])]
