"""The signs in a URL that requesting it may act on a site: delete, edit, approve, log out.

A wrong "no" can destroy something. A wrong "yes" holds back a page, which is reported and can be allowed.
"""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote, unquote_plus

from ringcrawl.node.common.urls import target


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LOGOUTS = _set("logout logoff signout signoff abmelden deconnexion déconnexion uitloggen")
# Seldom anything but a command.
_VERBS = _LOGOUTS | _set(
    """activate approve ban cancel deactivate del delete destroy disable disapprove discard dismiss downvote edit enable
    erase expunge flush follow impersonate moderate publish purge reactivate reboot reject remove rename resend reset
    restart restore revert revoke rm rollback shutdown subscribe suspend terminate toggle trash truncate unapprove
    unarchive unassign unban unblock undelete undo unfavorite unflag unfollow unfriend unhide uninstall unlike unlink
    unlock unpin unpublish unspam unstar unsubscribe untrash unwatch upvote vote wipe
    bearbeiten entfernen loeschen löschen modifier supprimer borrar editar eliminar excluir apagar elimina verwijderen
    usun удалить 删除 削除"""
)
# Verbs that are also nouns, or the names of ordinary pages, so they count only with further evidence.
_MAYBE_VERBS = _set(
    """accept add apply archive assign block bookmark buy change checkin checkout claim clear clone close complete
    confirm copy create decline demote deny deploy drop duplicate empty execute favorite favourite flag hide import
    insert install invite join kick kill leave like lock mark merge modify move mute pause pay pin promote protect
    rebuild recover refund regenerate reindex renew reopen resolve resume retry run save send set spam star start stop
    submit switch sync unread update upgrade upload watch"""
)
_OFTEN_PAGES = _set("archive install watch")
# What commands act on, and the words between.
_OBJECTS = _set(
    """account address all article as attachment basket blog cache cart category comment confirm customer data do
    document entry event favorite file folder forum from group id image issue item job key link list mail me member
    message msg my note notification now order page password photo plugin post product profile project read record
    review role row section selected session setting status subscription tag task theme thread ticket to token topic
    user wishlist xml"""
)
# Folders of a source browser: the rest of the path names a file that is shown.
_SOURCES = _set("blame blob plain raw src tree")
# Below these, a path's words are mostly the subject of a page. An application may be installed there too.
_TOPICS = _set(
    """commands doc docs documentation faq glossary guide guides handbook help howto kb man manual reference tutorial
    tutorials"""
)
_REFERENCE = _set("api cli commands functions man methods reference sql")  # whose pages are named after verbs
# After these comes the name of a page or a person, though a command may follow that.
_NAMING = _set("author authors category define dictionary label search tag tags topic topics wiki word")
_ARTICLES = _set("article articles blog news")  # and after these, a title with hyphens
_PEOPLE = _set("member members people profile u user users")
_ADMIN = re.compile(
    r"(?:wp-|site|super|_)?admin(?:istrat(?:or|ion)|[-_]?(?:cp|panel|area))?|adm|acp|mcp|modcp|backend|backoffice"
    r"|cpanel|phpmyadmin|adminer|typo3|umbraco"
)

_COMMAND_NAME = re.compile(r"\w*action\d?|_?(?:act|do|op|cmd|command|task|method|func|function|operation|todo|exec|sa)")
_ROUTE_NAME = _set("a area c controller f go layout m mod mode module p page r route section step tab type view x")
# Their values are what is sought, or a page's name.
_TEXT_NAME = re.compile(
    r"[qsk]|kw|query|\w*search\w*|keywords?|terms?|text|tags?|highlight|idx?|title|\w*name|slug|topic|category|label"
    r"|word|filter|status|sort|returnto|from|target|file|ns"
)
_GLUED = re.compile(r"delete|remove|destroy|approve|activate|subscribe|^mark(?!et|up|down|er)")  # ?do=massdelete
_VIEW_NAME = _set("lang language locale hl page paged highlight version view sort order")  # they name no object
_NONCE_NAME = re.compile(
    r".*(?:nonce|[cx]srf|forgery|authenticity|verificationtoken).*"
    r"|sesskey|sectok|sesc|crumb|logouthash|(?:my)?postkey|(?:form|sec|secure|security|atl|xf|link|anti)(?:key|token)"
)
_SESSION_NAME = re.compile(r"(?:php|j|asp)?sess(?:ion)?(?:id|key|token)?|sid|token|tok|auth|hash")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-zA-Z])[\w+/=.:,~\\ -]{8,}")
_HEX = re.compile(r"[0-9a-f]{32}")
_ID = re.compile(r"\d+|(?=.*\d)[0-9a-fA-F-]{8,}|id")
_YEAR = re.compile(r"(?:19|20)\d\d")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_SPLIT_VERB = re.compile(r"\b(log|sign) (out|off)\b|\b(un|de) (?=[a-z])")
_DEEPEST = 64  # segments, which is twice what a page of the crawl may have
_SCRIPTS = _set("action ashx asp aspx cfm cgi do jsp jspa json php pl")
_ASSETS = _set("css eot js map mjs otf ttf wasm woff woff2")
_FILES = _ASSETS | _set("avif csv docx gif gz ico jpeg jpg md mp3 mp4 pdf png pptx rst svg txt webm webp xlsx zip")


def sign(url: str, seeded: Callable[[str], bool] = lambda area: False) -> str | None:
    """What suggests that a normalised URL acts. `seeded` says whether a seed lies in one of its `areas`."""
    path, _, query = target(url).partition("?")
    pairs = _pairs(query) + [pair for part in path.split("/") for pair in _pairs(part.partition(";")[2])]
    is_file = path.rpartition(".")[2].lower() in _FILES
    return (
        _command_in(pairs)
        or _nonce_in(pairs, is_file)
        or _path_command(path, pairs)
        or next((why for area, why in _areas(url) if not seeded(area)), None)
    )


def query_command(url: str) -> str | None:
    """A command in the URL's query. This sign is the surest: it almost never appears on a page with content."""
    return _command_in(_pairs(url.partition("?")[2]))


def areas(url: str) -> list[str]:
    """The URL's enclosing areas, such as `example.com/admin`, that are crawled only if a seed lies within them."""
    return [area for area, _ in _areas(url)]


def _pairs(query: str) -> list[tuple[str, str]]:
    parts = (part.partition("=") for part in re.split("[&;]", query) if part)
    return [(unquote_plus(name), unquote_plus(value)) for name, _, value in parts]


def _words(text: str) -> list[str]:
    """Splits `delete_user`, `deleteUser` and `deleteuser` alike."""
    spaced = _SPLIT_VERB.sub(lambda match: match[0].replace(" ", ""), " ".join(_WORD.findall(text[:100])).lower())
    return [part for word in spaced.split() for part in _unglued(word)]


def _unglued(word: str) -> tuple[str, ...]:
    for cut in range(2, len(word) - 1):
        first, second = word[:cut], word[cut:]
        if (_is_verb(first) and _is_object(second)) or (_is_object(first) and second in _VERBS):
            return first, second
    return (word,)


def _is_verb(word: str) -> bool:
    return word in _VERBS or word in _MAYBE_VERBS


def _is_object(word: str) -> bool:
    return word in _OBJECTS or word.removesuffix("s") in _OBJECTS


def _is_command(words: list[str]) -> bool:
    """As `delete`, `user-delete` and `add-to-cart` are, and `archive` and `edit-distance` are not."""
    if not all(_is_verb(word) or _is_object(word) for word in words):
        return False
    return not _VERBS.isdisjoint(words) or (len(words) > 1 and words[0] in _MAYBE_VERBS)


def _has_verb_at_an_end(words: list[str]) -> bool:
    return 0 < len(words) <= 3 and (words[0] in _VERBS or words[-1] in _VERBS)


def _command_in(pairs: list[tuple[str, str]]) -> str | None:
    for name, value in pairs:
        key, words = name.lower(), _words(value)
        stem, _, index = key.replace("-", "_").partition("[")  # do[save]=1
        if _COMMAND_NAME.fullmatch(stem) or key.endswith("[action]"):
            acts = any(map(_is_verb, words + _words(index))) or bool(_GLUED.search(value[:100].lower()))
        elif (key in _ROUTE_NAME or key in ("q", "title", "path")) and ("/" in value or _is_special(value)):
            acts = bool(_path_command(f"/{value}", pairs)) and " " not in value
        elif key in _ROUTE_NAME:
            acts = _is_command(words) or (_has_verb_at_an_end(words) and "-" not in value)
        else:
            named = _words(name)  # ?delete=7, ?add-to-cart=7; but ?reset=1 mostly clears a filter
            acts = _is_command(named) and named != ["reset"]
            is_text = _TEXT_NAME.fullmatch(key) or "/" in value
            acts |= not (is_text or _VERBS.isdisjoint(words)) and _is_command(words)
        if acts:
            return f"a command in its query, {name[:40]}={value[:40]}"
    return None


def _nonce_in(pairs: list[tuple[str, str]], is_file: bool) -> str | None:
    for name, value in pairs:
        key = re.sub(r"[\W_]", "", name.lower())
        # Files are often signed with a token, and versioned with a hash.
        session = not is_file and _SESSION_NAME.fullmatch(key) and _RANDOM.fullmatch(value[:200])
        # Joomla's nonce is a parameter's name, and both its name and value are random in SMF.
        nameless = (value == "1" and _HEX.fullmatch(name)) or (_RANDOM.fullmatch(key[:40]) and _HEX.fullmatch(value))
        if (value and _NONCE_NAME.fullmatch(key[:100])) or session or nameless:
            return "a nonce or session key in its URL" + ("" if nameless else f", {name[:40]}")
    return None


def _is_special(segment: str) -> bool:
    return segment.lower().startswith("special:")


def _segments(path: str) -> list[str]:
    return [unquote(part.partition(";")[0]) for part in path.split("/") if part][:_DEEPEST]


def _stem(segment: str) -> tuple[str, str]:
    stem, dot, extension = segment.rpartition(".")
    return (stem, extension.lower()) if dot and stem and extension.isalnum() and len(extension) <= 6 else (segment, "")


def _is_subject(segment: str, before: list[str]) -> bool:
    """Whether the folders before the segment show it to be a page's subject or a name, and so no command."""
    above, extension = [each.lower() for each in before], _stem(segment)[1]
    if not _SOURCES.isdisjoint(above[:-1] if extension in _SCRIPTS else above):
        return True
    if not above or extension in _SCRIPTS or segment in _LOGOUTS or segment == "wp-admin":
        return False
    if above[-1] in _NAMING or above[-1] in _TOPICS or (above[-1] in _ARTICLES and "-" in segment):
        return True
    # A bare verb may still be a command for the document that the folder names.
    return not _TOPICS.isdisjoint(above) and (segment not in _VERBS or not _REFERENCE.isdisjoint(above))


def _is_id(segment: str) -> bool:
    return bool(_ID.fullmatch(segment)) and not _YEAR.fullmatch(segment)


def _path_command(path: str, pairs: list[tuple[str, str]]) -> str | None:
    """A command that ends the path, or that comes before an id."""
    segments, names = _segments(path), {name.lower() for name, _ in pairs} - _VIEW_NAME
    for index, segment in enumerate(segments):
        after = [_stem(each)[0] for each in segments[index + 1 : index + 3]]
        if after[1:] and after[0] in ("comment", "item", "product"):  # /add/product/7
            del after[0]
        if not _LOGOUTS.isdisjoint(_words(segment)) and "_" in segment and segment.islower() and not after:
            acts = _stem(segment)[1] not in (*_FILES, "html")  # /j_spring_security_logout
        elif _is_special(segment):
            acts = _has_verb_at_an_end(_words(segment.partition(":")[2]))
        else:
            acts = (not after or _is_id(after[0])) and _acts(segment, segments[:index], {"id"} if after else names)
        if acts:
            return f"a command in its path, {segment[:40]}"
    return None


def _acts(segment: str, before: list[str], names: set[str]) -> bool:
    """`names` are those of the parameters that follow, which may say what is acted on."""
    stem, extension = _stem(segment)
    words, script, after_id = _words(stem), extension in _SCRIPTS, len(before) > 1 and _is_id(before[-1])
    if extension in _FILES or (_is_subject(segment, before) and not (names or (after_id and _is_command(words)))):
        return False
    if _is_command(words) or (words[:1] == ["do"] and "-" not in stem and not _VERBS.isdisjoint(words)):
        return True
    if _has_verb_at_an_end(words):  # with hyphens, it may be the title of the page that has the id
        return bool(names) or script or (after_id and "-" not in stem)
    if script and "new" in words and len(words) > 1:
        return all(word == "new" or _is_object(word) for word in words)
    if len(words) != 1 or words[0] not in _MAYBE_VERBS:
        return False
    before_id = bool(before or script) and any(name.endswith("id") for name in names)
    of_object = not extension and any(_is_object(each.lower()) for each in before[-2:])  # /cart/clear, /users/ann/block
    return after_id or (words[0] not in _OFTEN_PAGES and (before_id or of_object))


def _areas(url: str) -> Iterator[tuple[str, str]]:
    host, _, rest = url.partition("://")[2].partition("/")
    path, _, query = rest.partition("?")
    segments, extension = _segments(path), path.rpartition(".")[2].lower()
    for index, segment in enumerate(segments):
        before, (stem, ending) = segments[:index], _stem(segment.lower())
        if _is_subject(segment, before) or extension in _ASSETS:
            continue
        area = "/".join([host, *before, stem])
        if _ADMIN.fullmatch(stem) and extension not in _FILES and (not ending or ending in _SCRIPTS):
            is_word = stem in ("administration", "backend") or segment.isupper()  # further down, a team or a project
            if not (before and (is_word or before[-1].lower() in _PEOPLE)):
                yield area, f"an administration area that no seed is in, /{segment[:40]}"
        elif index < len(segments) - 1 and not _VERBS.isdisjoint(words := _words(segment)) and _is_command(words):
            yield area, f"a command in its path, {segment[:40]}"
    for name, value in _pairs(query):
        key = name.lower()
        routes = _COMMAND_NAME.fullmatch(key) or key in _ROUTE_NAME or (key == "q" and "/" in value)
        if routes and _ADMIN.fullmatch(value.lower().lstrip("/").partition("/")[0]):
            yield f"{host}/?admin", f"an administration area that no seed is in, {name[:40]}={value[:40]}"
