"""A shop behind a login form with a CSRF token, whose sessions lapse."""

import json
import secrets
from urllib.parse import parse_qs

from tests.support.web import Reply, page, redirect

PASSWORD = "limpet-and-whelk"
FORM = '<form method="post"><input name="csrf" value="{}"><input name="user"><input type="password" name="password">'
CARD = '<div class="card"><a class="name" href="/product/{0}">Kettle {0}</a><span class="price">{0}.50</span></div>'


def orders(request):
    """A paged API."""
    after = json.loads(request.body)["after"]
    found = {"orders": [after, after + 1], "next": after + 2 if after < 4 else None}
    return Reply(json.dumps(found), type="application/json")


class Shop:
    """A session serves `lasts` requests, and is then answered with `wall`."""

    def __init__(self, site, products=12, lasts=10**9, wall=lambda _: redirect("/door")):
        self.site, self.products, self.lasts, self.wall = site, products, lasts, wall
        self.sessions, self.tokens = {}, set()
        site["/door"], site["/robots.txt"], site["*"] = self._door, Reply(status=404), self._inside

    def _door(self, request):
        if request.method == "GET":
            self.tokens.add(token := secrets.token_hex(8))
            return Reply(FORM.format(token), headers={"Set-Cookie": f"csrf={token}"})
        form = {name: values[0] for name, values in parse_qs(request.body.decode()).items()}
        if form.get("password") != PASSWORD or f"csrf={form.get('csrf')}" not in request.headers.get("cookie", ""):
            return Reply("Wrong", 403)
        self.sessions[session := secrets.token_hex(16)] = self.lasts
        return Reply("Welcome", headers={"Set-Cookie": f"session={session}; Path=/"})

    def _inside(self, request):
        session = request.headers.get("cookie", "").partition("session=")[2][:32]
        if not self.sessions.get(session):
            return self.wall(request)
        self.sessions[session] -= 1
        kind, _, number = request.target[1:].partition("/")
        if kind == "product":
            return page("/logout", title=f"Kettle {number}", text=f'<b class="stock">{number}</b> left')
        if kind not in ("", "list"):
            return Reply("Staff only", 403)
        first = int(number or 0)
        cards = "".join(map(CARD.format, range(first, min(first + 4, self.products))))
        return page(text=cards + f'<a rel="next" href="/list/{first + 4}">More</a>' * (first + 4 < self.products))
