"""Notes a page's search forms. A form that might act on something is left out."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import msgspec
from lxml import etree
from w3lib.encoding import resolve_encoding

from ringcrawl.node.common.urls import target
from ringcrawl.node.parse.reading import Reading
from ringcrawl.node.parse.settle import hides
from ringcrawl.node.plugins.forms.form import UNSENT, Field, Form, commonest

_FORMS = 10  # on a page
_CONTROLS = 300  # in a form
_OPTIONS = 1000  # in a menu
_WORDS = 40

_ACTS = re.compile(
    r"\b(?:log ?(?:in|on|out|off)|sign ?(?:in|on|up|out)|register|auth|(?:un)?subscri\w+|newsletter|contact|feedback"
    r"|comment|cart|basket|checkout|buy|purchase|pay|donate|delete|del|remove|destroy|add|create|edit|save|send|vote"
    r"|upload|reset|cancel|confirm|approve|join|invite|reserve|redeem|transfer|enrol+|rsvp|bid|purge|restart"
    r"|clear (?:all|cache|data)"
    r"|(?:place|submit) order|(?:book|order|apply) now|anmelden|löschen|connexion|supprimer)\b"
    r"|登[录錄陆入]|注册|註冊|订阅|訂閱|退订|联系|留言|评论|购物车|购买|下单|支付|删除|刪除|添加|保存|发送|投票|报名",
)
_PERSONAL = re.compile(
    r"\b(?:e ?mail|pass(?:word|wd)?|pwd|user ?name|login|phone|tel|message|captcha|otp|qty|quantity|amount|coupon)\b"
    r"|邮箱|密码|验证码|手机号"
)
_SEARCHES = re.compile(
    r"search|\b(?:q|s|k|kw|wd|query|key ?words?|terms?|find|filter|look ?up|browse|results?|list|catalog\w*"
    r"|directory)\b"
    r"|such|cherch|busca|搜|查|检索|檢索|検索|筛选|关键"
)
_NEUTRAL = re.compile(r"(?:go|ok|submit|apply|show|view|display|提交|确定|)(?: \w+)?")
_COMMAND = re.compile(r"act|action|cmd|command|do|op|task|method|mode")
_ARRANGES = re.compile(
    r"\b(?:sort\w*|order(?:by)?|dir|direction|per ?page|page ?size|limit|rows|rpp|layout|view|display|theme|currency"
    r"|locale)\b|排序|每页"
)
_ARRANGEMENT = re.compile(
    r"\b(?:relevance|newest|oldest|(?:a|de)sc(?:ending)?|a z|low to high|per page)\b|排序|[升降]序|每页|相关度"
)
_PAGE_SIZES = {"10", "15", "20", "25", "30", "40", "50", "100", "200", "250", "500"}
_ANY = re.compile(r"(?:all|any|select|choose|please)\b|全部|所有|不限|请选择|$")
_REFUSED = ("password", "file", "email", "tel")
_BUTTONS = ("submit", "image", "button", "reset")
_NOT_TEXT = ("hidden", "checkbox", "radio", "number", "range", "date", "datetime-local", "month", "week", "time", "url")

Element = etree._Element


def annotate(page: Reading, argument: None) -> None:
    page.slots["forms"] = 1  # they have been looked for
    if "nofollow" in page.rules and page.obeys_nofollow:
        return
    owned: dict[Element, list[Element]] = {}
    elements = (
        [] if page.markup is None else list(page.whole_root.iter("form", "input", "select", "textarea", "button"))
    )
    named = {element.get("id"): element for element in elements if element.tag == "form"}
    for element in elements:
        if element.tag != "form":
            owner = named.get(element.get("form")) if element.get("form") else next(element.iterancestors("form"), None)
            if owner is not None:
                owned.setdefault(owner, []).append(element)
    found = (_read(page, form, controls) for form, controls in owned.items() if len(controls) <= _CONTROLS)
    if searches := [form for form in found if form][:_FORMS]:
        words = commonest((page.text or "")[:20_000], _WORDS)
        page.annotations["forms"] = [
            msgspec.to_builtins(msgspec.structs.replace(form, words=words)) for form in searches
        ]


def _type(control: Element) -> str:
    tag = str(control.tag)
    if tag not in ("input", "button"):
        return tag
    return control.get("type", "").strip().lower() or ("submit" if tag == "button" else "text")


def _plain(*texts: str | None) -> str:
    """Names such as `addToCart` and `sign_up` as words."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", " ".join(text[:200] for text in texts if text))
    return " ".join(re.split(r"[\W_]+", text.lower())).strip()


def _text(element: Element) -> str:
    return " ".join("".join(map(str, element.itertext())).split())


def _about(element: Element) -> str:
    return _plain(*map(element.get, ("name", "id", "placeholder", "aria-label", "title", "role")))


def _read(page: Reading, form: Element, controls: list[Element]) -> Form | None:
    button = next((control for control in controls if _type(control) in ("submit", "image")), None)
    overrides = {} if button is None else dict(button.items())
    method = overrides.get("formmethod", form.get("method", ""))
    written = overrides.get("formaction", form.get("action", "")).strip()
    action = (page.resolve(written) if written else page.document.url).partition("?")[0]
    if method.strip().lower() in ("post", "dialog", "put", "patch", "delete") or not action:
        return None
    if not _is_search(form, controls, button, action):
        return None
    fields = list(_fields([control for control in controls if _is_sent(control)], button))
    if not any(field.typed or len(field.values) > 1 for field in fields):
        return None
    accepted = map(resolve_encoding, form.get("accept-charset", "").replace(",", " ").split())
    encoding = next(filter(None, accepted), page.encoding)
    return Form(action, "utf-8" if encoding.startswith("utf") else encoding, fields, [], written[:1] in ("", "#", "?"))


def _is_search(form: Element, controls: list[Element], button: Element | None, action: str) -> bool:
    kinds = [_type(control) for control in controls]
    if "textarea" in kinds or any(kind in _REFUSED for kind in kinds):
        return False
    label = "" if button is None else _plain(_text(button) or button.get("value"), button.get("alt"))
    path = unquote(target(action))
    about = f"{_about(form)} {_plain(form.get('class'))} {'' if button is None else _about(button)}"
    boxes = " ".join(_plain(control.get("name"), control.get("id")) for control in controls if _is_box(control))
    hints = " ".join(_about(control) for control in controls if _is_box(control))
    named = [control for control in controls if _type(control) in ("hidden", "select", "radio", "number")]
    commands = [control for control in named if _COMMAND.fullmatch(_plain(control.get("name")).rpartition(" ")[2])]
    orders = _plain(*(part.get("value") or part.text for control in commands for part in control.iter()))
    names = _plain(*(control.get("name") for control in named))
    heading = _plain(*map(_text, form.iter("legend", "h1", "h2", "h3", "h4")))
    captions = _plain(*map(_text, form.iter("label")))
    evident = "search" in kinds or bool(
        _SEARCHES.search(f"{label} {about} {hints} {heading} {captions} {_plain(path)}")
    )
    # A search may lie below `/register/`; what counts then is the path's last part.
    last = path.rstrip("/").rpartition("/")[2]
    if _ACTS.search(f"{label} | {heading} | {about} | {orders} | {boxes} | {_plain(last if evident else path)}"):
        return False
    if _PERSONAL.search(f"{boxes} | {names}") or (_PERSONAL.search(hints) and not _SEARCHES.search(hints)):
        return False
    # Menus alone seldom say that they search. A text box has to.
    return evident or (not any(map(_is_box, controls)) and bool(_NEUTRAL.fullmatch(label)))


def _is_box(control: Element) -> bool:
    return control.tag == "input" and _type(control) not in (*_NOT_TEXT, *_BUTTONS, "color")


def _is_sent(control: Element) -> bool:
    off = any(part.get("disabled") is not None for part in (control, *control.iterancestors("fieldset")))
    return bool(control.get("name")) and not off


def _fields(controls: list[Element], button: Element | None) -> Iterator[Field]:
    boxes = [
        box
        for box in controls
        if _is_box(box) and box.get("readonly") is None and not hides(box.get("hidden"), box.get("style"))
    ]
    typed = max(boxes, key=lambda box: _type(box) == "search" or bool(_SEARCHES.search(_about(box))), default=None)
    radios: set[str] = set()
    for control in controls:
        name, kind, value = control.get("name", ""), _type(control), control.get("value")
        if kind == "select":
            yield from _select(control)
        elif kind == "radio":
            if name not in radios:
                radios.add(name)
                group = [other for other in controls if _type(other) == "radio" and other.get("name") == name]
                checked = [other.get("value", "on") for other in group if other.get("checked") is not None]
                options = {(value := other.get("value", "on")): value for other in group}
                yield _menu(control, checked[-1] if checked else UNSENT, options)
        elif kind == "checkbox":
            if control.get("checked") is not None:
                yield Field(name, ["on" if value is None else value])
        elif control is button and kind == "image":
            yield from (Field(f"{name}.{axis}", ["0"]) for axis in "xy")
        elif control is button or kind not in _BUTTONS:
            yield Field(name, [value or ""], typed=control is typed)


def _select(select: Element) -> Iterator[Field]:
    options, selected = {}, []
    for option in select.iter("option"):
        value = option.get("value", text := _text(option))
        off = any(part.get("disabled") is not None for part in (option, *option.iterancestors("optgroup")))
        if not off:
            options[value] = text
        if option.get("selected") is not None:
            selected.append(UNSENT if off else value)
    if options:
        first = next(iter(options)) if select.get("multiple") is None else UNSENT
        yield _menu(select, selected[-1] if selected else first, options)


def _menu(control: Element, default: str, options: dict[str, str]) -> Field:
    name, texts = control.get("name", ""), _plain(*list(options.values())[:20])
    if _ARRANGES.search(_about(control)) or _ARRANGEMENT.search(texts) or options.keys() <= _PAGE_SIZES:
        return Field(name, [default])
    narrows = not default or bool(_ANY.match(_plain(options.get(default, ""))))
    return Field(name, list(dict.fromkeys([default, *options]))[:_OPTIONS], narrows)
