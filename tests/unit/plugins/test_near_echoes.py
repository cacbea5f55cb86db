"""Changes that look like echoes, and pages that look like notices."""

import pytest

from tests.unit.plugins.test_echoes import CHEAPER, GONE, PROSE, history, listed, page, product, shop


@pytest.mark.parametrize(
    ("rows", "texts"),
    [
        (("$20", "€20"), ("Green", "Black")),
        (("+5%", "-5%"), ("Green", "Black")),
        (("✓", "✗"), ("Green", "Black")),
        (("was 20 now 15", "was 15 now 20"), ("Green", "Black")),
        (("in stock", "not in stock"), ("Green, not dear", "Black, not dear")),
        (("$20", "$15"), ("Ships in 20 days", "Ships in 15 days")),
        (("20", "15"), ("Green, 20 for 15 cups", "Black, 20 for 15 cups")),
    ],
)
def test_a_row_with_another_edit_than_its_page_is_listed(rows, texts):
    site = {"/": [shop(("Tea", row)) for row in rows], "/item/Tea": [page("Tea", PROSE, text) for text in texts]}
    assert listed(site).keys() == site.keys()


@pytest.mark.parametrize(
    "site",
    [
        CHEAPER | {"/item/Tea?view=info": (history("Organic", head=""), history("Sprayed", head=""))},
        CHEAPER | {"/item/Tea?source=partner": (history("9 euros"), history("8 euros"))},
        dict.fromkeys(("/item?id=1", "/item?id=2"), GONE["/item/Tea"]),
    ],
)
def test_a_page_of_its_own_is_no_view(site):
    assert listed(site).keys() == site.keys()


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("If a page was deleted by mistake, ask us.", "changed"),
        ("Some users see a page not found error.", "changed"),
        ("Page not found errors are up today.", "changed"),
        ("Der Hund wurde nicht gefunden.", "changed"),
        ("Hoy no existe riesgo de incendio.", "changed"),
        ("本产品不存在安全问题。", "changed"),
        ("Sorry, the page you are looking for could not be found.", "gone"),
        ('The page "Green tea" doesn\'t exist. Create it?', "gone"),
        ("404 - Page not found", "gone"),
        ("This article has been removed.", "gone"),
        ("Diese Seite existiert nicht mehr", "gone"),
        ("该主题尚不存在", "gone"),
        ('<div class="site dokuwiki mode_show notFound">Strona nie istnieje</div>', "gone"),
        ('<div class="noarticletext mw-content-ltr">Tällä sivulla ei ole tekstiä.</div>', "gone"),
    ],
)
def test_only_a_page_that_says_so_of_itself_is_gone(text, kind):
    assert listed({"/": (product("Tea"), '<meta charset="utf-8">' + page("Tea", text))}) == {"/": kind}
