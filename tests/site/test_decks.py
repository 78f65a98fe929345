"""The slide decks, opened from files in a real browser. These need no built site."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tools.slides import SOURCES, write_decks

WEEKS = sorted(path.stem for path in SOURCES.glob("week-*.md"))

# The print view lays out every slide at once, with its answer showing.
FAULTS = r"""() => [...document.querySelectorAll(".sheet")].flatMap((sheet) => {
  const title = sheet.querySelector("h1, h2"), body = sheet.querySelector(".body");
  const room = body.getBoundingClientRect(), notes = sheet.nextElementSibling;
  const boxes = (selector) => [...body.querySelectorAll(selector)]
    .map((element) => element.getBoundingClientRect()).filter((box) => box.width);
  const outside = (box) => box.top < room.top - 1 || box.bottom > room.bottom + 1
    || box.left < room.left - 1 || box.right > room.right + 1;
  const checks = {
    "is not laid out": room.width < 1000,
    "overflows": boxes(":scope > *, mjx-container > svg").some(outside),
    "has a long title": title.offsetHeight > 100,
    "squeezes its figure": boxes("figure").some((box) => box.height < 380),
    "has a broken image": [...body.querySelectorAll("img")].some((i) => !i.naturalWidth),
    "has bad maths": sheet.parentElement.querySelector("[data-mjx-error]"),
    "has raw maths": /\$|\\[([]/.test(sheet.innerText + notes.textContent),
  };
  const faults = Object.keys(checks).filter((fault) => checks[fault]);
  return faults.map((fault) => `${title.textContent} ${fault}`);
})"""


def build(week, target):
    """Build one deck alone, so that a fault in another does not fail its test."""
    shutil.copy(SOURCES / f"{week}.md", target)
    write_decks(target, sources=target)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    target = tmp_path_factory.mktemp("slides")
    build("week-09", target)
    return target


@contextmanager
def opened(browser, path, query=""):
    """Open a deck that may ask for no other file, and meet no error."""
    context = browser.new_context(viewport={"width": 1280, "height": 720}, offline=True)
    requests, errors = [], []
    context.on("request", lambda request: requests.append(request.url))
    context.on("weberror", lambda error: errors.append(str(error.error)))
    page = context.new_page()
    page.goto(path.as_uri() + query)
    page.wait_for_selector(".pdf-page" if "print" in query else ".reveal.ready")
    yield page
    context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith((path.as_uri(), "data:"))] == []


def go_to(page, selector):
    """Show the first slide that has such an element."""
    page.evaluate(
        "s => Reveal.slide(Reveal.getSlides().findIndex(slide => slide.querySelector(s)))",
        selector,
    )


@pytest.mark.parametrize("week", WEEKS)
def test_every_slide_fits_and_is_typeset(browser, tmp_path, week):
    build(week, tmp_path)
    with opened(browser, tmp_path / f"{week}.html", "?print-pdf") as page:
        assert page.evaluate(FAULTS) == []
        assert page.locator(".sheet mjx-container").count() > 0


def test_faulty_slides_are_noticed(browser, tmp_path):
    bodies = {
        "Tall": "- line\n" * 15,
        "Wide": f"$${'x + ' * 40}x$$",
        "Unknown": r"$\nonsense$",
        "Unclosed": "$x",
        "Crowded": "{figure} fig-fcm-two-runs\n" + "- line\n" * 6,
    }
    source = "".join(
        f"# {title}\n{body}\n\nNotes (3 min): None.\n" for title, body in bodies.items()
    )
    (tmp_path / "week-01.md").write_text(source)
    write_decks(tmp_path, sources=tmp_path)
    with opened(browser, tmp_path / "week-01.html", "?print-pdf") as page:
        assert page.evaluate(FAULTS) == [
            "Tall overflows",
            "Wide overflows",
            "Unknown has bad maths",
            "Unclosed has raw maths",
            "Crowded squeezes its figure",
        ]


def test_punctuation_stays_on_the_line_of_its_maths(browser, tmp_path):
    (tmp_path / "week-01.md").write_text(
        "# Narrow\nIts square is $s^2$.\n\nNotes (3 min): None."
    )
    write_decks(tmp_path, sources=tmp_path)
    with opened(browser, tmp_path / "week-01.html") as page:
        page.add_style_tag(content=".body p { width: 0; }")
        line, maths = (page.locator(f".body {tag}").bounding_box() for tag in ("p", "svg"))
        assert line["y"] + line["height"] - maths["y"] < 2 * maths["height"]


def test_the_notes_give_each_slides_time_and_the_time_elapsed(browser, tmp_path):
    source = "".join(f"# Title\nNotes ({minutes} min): Talk.\n" for minutes in (3, 12, 5))
    (tmp_path / "week-01.md").write_text(source)
    write_decks(tmp_path, sources=tmp_path)
    with opened(browser, tmp_path / "week-01.html") as page:
        assert page.locator(".notes .timing").all_text_contents() == [
            "3 min, from minute 0 to 3 of 20.",
            "12 min, from minute 3 to 15 of 20.",
            "5 min, from minute 15 to 20 of 20.",
        ]
    assert "<td>20 min</td>" in (tmp_path / "index.html").read_text("utf-8")


def test_an_answer_waits_for_a_key(browser, folder):
    with opened(browser, folder / "week-09.html") as page:
        go_to(page, "blockquote")
        answer = page.locator(".present blockquote")
        expect(answer).to_be_hidden()
        page.keyboard.press("ArrowRight")
        expect(answer).to_be_visible()


def test_a_slider_moves_and_gives_the_keys_back(browser, folder):
    with opened(browser, folder / "week-09.html") as page:
        go_to(page, ".player")
        image = page.locator(".present figure img:visible")
        before, position = image.get_attribute("src"), page.evaluate("Reveal.getState().indexh")
        page.locator(".present input").click(position={"x": 3, "y": 10})
        assert image.get_attribute("src") != before
        assert image.bounding_box()["height"] > 380
        page.keyboard.press("ArrowRight")
        assert page.evaluate("Reveal.getState().indexh") == position + 1


def test_the_speakers_window_follows_with_typeset_notes(browser, folder):
    with opened(browser, folder / "week-09.html") as page:
        go_to(page, ".notes mjx-container")
        title = page.locator(".present h2").text_content()
        with page.expect_popup() as popup:
            page.keyboard.press("s")
        notes = popup.value.locator(".speaker-controls-notes .value")
        preview = popup.value.frame_locator("#current-slide iframe")
        expect(preview.locator(".ready .present h2")).to_have_text(title, timeout=60_000)
        expect(page.locator(".present h2")).to_have_text(title)
        expect(notes.locator("svg").first).to_be_visible()
        page.evaluate("Reveal.slide(0)")
        expect(notes).to_contain_text(page.locator(".notes").first.text_content())
        expect(page.locator(".present .notes")).to_be_hidden()


@pytest.mark.parametrize(("link", "pages_each"), [("Print", 1), ("With notes", 2)])
def test_the_index_leads_to_a_page_for_each_slide(browser, folder, link, pages_each):
    index = (folder / "index.html").read_text("utf-8")
    query = re.search(rf'"week-09.html(\?[^"]*)">{link}<', index)[1].replace("&amp;", "&")
    with opened(browser, folder / "week-09.html", query) as page:
        pdf = page.pdf(prefer_css_page_size=True)
        pages = len(re.findall(rb"/Type /Page\b", pdf))
        assert pages == pages_each * page.locator(".sheet").count()
