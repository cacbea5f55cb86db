"""What it takes to show a page: its images, scripts and styles, and what the styles refer to."""

from lxml import etree

from node.parse.page import Page


def read_requisites(page: Page, roots: list[etree._Element]) -> None:
    for root in roots:
        for image in root.iter("img"):
            page.add_requisite(image.get("src", ""), image.get("alt", ""))


def read_style(page: Page, body: bytes) -> None:
    page.text = page.decode(body)
