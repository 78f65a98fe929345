"""The exams open from a file with no network, and nothing in teaching/ is published."""

from functools import cache

import pytest

from teaching.exams import EXAMS, exam
from tests.course.keys import COURSES
from tests.site.built import SITE
from tools.exams import exam_page

PRINTED_WIDTH = 657  # A4 less its margins, in CSS pixels


@cache
def drawn(name, number):
    return exam(name, COURSES[number])


@pytest.mark.parametrize("with_key", [False, True])
@pytest.mark.parametrize("number", [0, 1])
@pytest.mark.parametrize("name", EXAMS)
def test_an_exam_is_typeset_offline_and_fits_the_paper(
    browser, tmp_path, name, number, with_key
):
    path = tmp_path / "exam.html"
    path.write_text(exam_page(drawn(name, number), with_key=with_key), encoding="utf-8")
    page = browser.new_page(offline=True, viewport={"width": PRINTED_WIDTH, "height": 900})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.emulate_media(media="print")
    page.goto(path.as_uri())
    page.evaluate("MathJax.startup.promise.then(() => null)")
    assert requests == [path.as_uri()]
    assert page.locator("mjx-container").count() == page.locator(".math").count() > 0
    assert page.locator("[data-mjx-error], [fill=red]").count() == 0
    assert not {"$", "\\", "@", "|"} & set(page.inner_text("body"))
    assert f"Version {drawn(name, number).identifier}" in page.inner_text("body")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PRINTED_WIDTH
    page.close()


def test_without_scripts_an_exam_says_how_to_open_it(browser):
    """That is how JupyterLab's viewer shows a page."""
    page = browser.new_page(java_script_enabled=False)
    page.set_content(exam_page(drawn("midterm", 0), with_key=False))
    assert page.locator("noscript p").is_visible()
    page.close()


def test_no_homework_or_exam_is_on_the_site():
    published = [path.relative_to(SITE) for path in SITE.rglob("*") if path.is_file()]
    assert published
    graded = {"teaching", "homework", "exams"}
    assert [path for path in published if graded & set(path.parent.parts)] == []
