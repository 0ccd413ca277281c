import re

import pytest

from tests.docs.test_curl_examples import ROOT

README = ROOT / "README.md"
MANUAL = sorted(ROOT.glob("docs/**/*.md"))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [README, ROOT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name)
def test_links_within_the_manual_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        goal = page.parent / path if path else page
        assert goal.exists(), path
        assert not anchor or anchor in anchors(goal), f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    text = README.read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"]({page.relative_to(ROOT)})" not in text] == []
