"""Words that differ from one visit to the next although nobody has edited the page: clocks, counters and tokens.

A time or a number is noise only by its context, since an opening time or a price looks just the same.
"""

import re
from datetime import UTC, datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"\b(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_WEEKDAY = r"(?:\b(?:mon|tue|wed|thu|fri|sat|sun)(?:s|nes|rs|ur)?(?:day)?\b\.?|(?:星期|周|週|礼拜)[一二三四五六日天])"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = rf"""(?: (?<!\d) (?: \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.]\d{{4}} | \d\d?/\d\d?/\d\d
    | (?:\d{{4}}\ ?年\ ?)?\d\d?\ ?月\ ?\d\d?\ ?[日号] | {_DAY}[ -](?:of\ )?{_MONTH}(?:,?[ -]\d{{4}})? )
    | {_MONTH}\ {_DAY}(?![\d:])(?:,?\ \d{{4}})? )"""
_TIME = r"""(?: (?:[上下中]午|晚上|凌晨)?\ ? (?<!\d)\d\d?
    (?: :\d\d(?::\d\d(?:[.,]\d{1,9})?)? | [时点時]\d\d?分(?:\d\d?秒)? )
    (?:\ ?[ap]\.?m\b\.?)? (?:\ ?(?:z|utc|gmt|[a-z]{1,2}[sd]t|cet)\b)?
    (?:(?<=:\d\d:\d\d)[+-]\d\d:?\d\d|\ ?\+\d\d:?\d\d)? )"""
_GAP = r"(?:[ ,，|·(（-]{0,3}(?:at\ |on\ |t)?)"
_PART = rf"(?:{_DATE}|{_TIME}|{_WEEKDAY})"
_STAMP = rf"(?>{_PART}(?:{_GAP}{_PART}[)）]?){{0,3}}(?:\ \d{{4}}\b)?)"
_EPOCH = r"\d{10,19}(?:\.\d+)?"
_NUMBER = r"(?<![\d,.])\d[\d,.]{0,14}\ ?[km万萬亿千]?\+?"
_TO = r"""[\s:："'=,，]{0,5}"""
_COUNTED = """(?:page\\ ?)?views?|visit(?:or)?s?|hits?|reads|readers|likes?|shares|comments?|replies|upvotes?|followers
    |(?:users?|people|members?|guests?|visitors?)\\ (?:are\\ |is\\ )?(?:online|viewing|reading)
    |online(?:\\ now|\\ users)?"""
_COUNTED_ZH = "(?:阅读|閱讀|浏览|瀏覽|访问|訪問|访客|訪客|点击|點擊|点赞|评论|評論|在线|在線|人气|围观)"


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE)


_CUE = r"""(?: \b(?:generated|rendered|cached|refreshed|retrieved|fetched|accessed
        |(?:page|was|data|site)\ (?:served|loaded|printed|updated)|last[ _]?updated|(?<![a-z]\ )updated
        |(?:served|loaded|printed|as\ of)(?=.{0,36}\d:\d\d:\d\d)
        |last[ _]?(?:update|refresh|checked|modified|built|build)|page\ (?:created|built)|timestamp
        |(?:current|server|local|system)[ _]?(?:date\ and\ time|date|time)|time\ now|the\ time\ is|today's\ date
        |today\ is|it\ is\ (?:now|currently)|it's\ now) (?:[ _]?(?:at|on|is|now|time)\b){0,2}
    | (?:^|(?<="))now(?=[:"]) | generated\ by\ [\w ./-]{1,40}?\ (?:at|on)
    | (?:当前|當前|现在|現在|服务器|系统|本地|生成|更新|刷新)(?:的)?(?:时间|時間|日期|于|於)[是为]?
    | ^北京时间(?=[:：])
    | 今天是 | 今日是 | 现在是(?:北京时间)? | 現在是 | 最后更新 )"""
# In these patterns, the first group is the context, which is kept.
_CLOCK = _pattern(rf"({_CUE}{_TO})(?:{_STAMP}|{_EPOCH})(?!\ ?[-–~]\ ?\d\d?:)")
_TODAY = _pattern(rf"(^(?:today|今天|今日){_TO})(?:{_WEEKDAY}{_GAP})?{_DATE}(?:{_GAP}{_WEEKDAY})?\.?$")
_TOKEN = rf"""((?:\b|_)(?:sid|[a-z]{{0,3}}sess(?:ion)?[ _-]?id|session(?==|\W{{1,3}}\w{{16}})
    |[cx]srf(?:[ _-]?token)?|nonce
    |(?:request|trace|ray|correlation)[ _-]?id){_TO} | [?&]token= ) (?=[a-z_-]{{0,60}}\d)[\w+/=-]{{6,}}"""
_ALWAYS = _pattern(
    rf"""(\b(?:generated|rendered|served|loaded|processed|executed|(?:render|load|generation|execution)\ time:?)
        \ (?:in\ )? | (?:耗时|用时|执行时间){_TO} ) \d[\d.]*+\ ?(?:m?s\b|(?:milli)?sec|毫?秒)
        (?:\D{{1,16}}\d+\ queries)?
    | (\byou\ are\ (?:our\ |the\ )?visitor\ (?:number\ |no\.?\ |\#)? | \bvisitor\ (?:number\ |no\.?\ |\#)
        | 您是(?:本站的?)?第\ ? ) {_NUMBER}
    | (\byou\ are\ (?:our|the)\ ) {_NUMBER}(?:st|nd|rd|th)(?=\ visitor)
    | (\b(?:viewed|visited|accessed|been\ read)\ ) {_NUMBER}\ ?times? | {_TOKEN}"""
)
_TOKENS = _pattern(_TOKEN)
_AGO = _pattern(
    r"""(?:\b(?:about|over|less\ than)\ )? (?:\b(?:\d{1,3}|an?|one|a\ few)\ ?(?:[smh]|secs?|seconds?|mins?|minutes?|hrs?
        |hours?|moments?),?\ ){1,3}ago\b | \bjust\ now\b
    | (?:\d{1,3}|半|几)\ ?个?(?:秒钟?|分钟|分鐘|小时|小時)之?前 | 刚刚 | 剛剛"""
)
# These are noise in a byline, and news in a sentence.
_LONG_AGO = _pattern(
    rf"""(?:\b(?:about|over)\ )? \b(?:\d{{1,3}}|an?|one)\ ?(?:[dwy]|mo|days?|weeks?|months?|years?)\ ago\b
    | \d{{1,3}}\ ?(?:天|周|週|个月|個月|年)前 | (?:\byesterday\b|昨天|前天)(?:{_GAP}{_TIME})?"""
)
_COUNTER = _pattern(
    rf"""(?<!up\ to\ )(?<!max\ )(?<!max\.\ )(?<!most\ )
        {_NUMBER}\ ?(?:total\ |unique\ )?(?:{_COUNTED})\b(?!\ (?:per|a|of|max|allowed)\b)
    | {_NUMBER}\ points?(?=\ by\ )
    | (?<!max\ )(?<!maximum\ )\b(?:{_COUNTED})(?:\ (?:today|count|counter|so\ far|online))?(?:[:：]\ ?|\ \(|\ (?=\d+$))
        {_NUMBER}(?![\d:]|\ ?(?:[-–€$£]|[ap]m))
    | {_NUMBER}\ ?[次人条條个]{{0,2}}{_COUNTED_ZH}
    | {_COUNTED_ZH}(?:量|数|數|次数|次數|人数|人數|人次)?[\ :：(（]{{0,3}}{_NUMBER}(?![\d:元年月])"""
)
_LIVE = _pattern(r"\b(?:online|viewing|reading\ this|this\ (?:page|site))\b|在线|本站|本页|本文")
_SENTENCE = _pattern(r"\b(?:the|was|were|is|are|has|had|have|we|to|with|for)\b.*[.!?]$|[。！]$|[$€£¥]")
_BYLINE = 160  # characters
_ANY_STAMP = _pattern(_STAMP)
_BARE = _pattern(rf"\W{{0,3}}{_STAMP}\W{{0,3}}")
_SECONDS = _pattern(r"(?<!\d)\d\d?:(\d\d):\d\d(?!\d)")
_MINUTES = _pattern(r"(?<![\d:+-])\d\d?[:时点](\d\d)")
_DATES = _pattern(_DATE)
_HAS_TIME = _pattern(r"\d(?:[:时点時月]|[-/.]\d\d?[-/.]\d|\d{9})|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_DIGITS = re.compile(r"\d+")
# Searching for plain words is many times cheaper than trying the patterns.
_HINTS = re.compile(
    "ago|just now|yesterday|view|visit|hit|read|like|share|comment|repl|vote|follower|online|point|sid|sess|srf|nonce"
    '|token|id[ :"=]|ed in|time|accessed|[前刚剛昨阅閱浏瀏访訪点點评評线線气观时第]'
)
_WORDY = re.compile("ago|just now|yesterday|[前刚剛昨]")
BLANK = "\0"
DATA = "\ufdd0"  # a noncharacter, with which a line of a table or list begins


def steady(line: str) -> str:
    """The line with `BLANK` in place of its noise. Only for comparing."""
    # The numbers and dates of a table are what it is for. There, only ages and tokens change by themselves.
    is_data, line = line.startswith(DATA), line.removeprefix(DATA)
    lowered = quiet = line.lower()
    if not (_DIGITS.search(lowered) or _WORDY.search(lowered)):
        return line
    if not is_data and _HAS_TIME.search(quiet):
        quiet = _TODAY.sub(_keep_cue, _CLOCK.sub(_keep_cue, quiet))
    if _HINTS.search(quiet):
        quiet = _AGO.sub(BLANK, (_TOKENS if is_data else _ALWAYS).sub(_keep_cue, quiet))
        if len(quiet) <= _BYLINE and (not _SENTENCE.search(quiet) or _LIVE.search(quiet)):
            quiet = _LONG_AGO.sub(BLANK, quiet)
            quiet = quiet if is_data else _COUNTER.sub(BLANK * 2, quiet)
    return line if quiet == lowered else quiet


def _keep_cue(match: re.Match[str]) -> str:
    return match[match.lastindex or 0] + BLANK


def is_noise(line: str) -> bool:
    """Nothing but a counter or an age, which may also be absent until there is something to count."""
    return BLANK in line and not any(map(str.isalnum, line))


def is_stamp(line: str) -> bool:
    return len(line) <= _BYLINE and bool(_BARE.fullmatch(line.lower()))


def without_moments(line: str) -> str:
    """In lower case, with `BLANK` for each date that has a time of day."""
    return _ANY_STAMP.sub(
        lambda match: BLANK if _DATES.search(match[0]) and ":" in match[0] else match[0], line.lower()
    )


def timeless(line: str, now: float) -> str:
    """The line without any unlabelled time that is the present one, in any zone."""
    if len(line) > _BYLINE or not _DIGITS.search(line) or not _HAS_TIME.search(lowered := line.lower()):
        return line
    moment, bare = datetime.fromtimestamp(now, UTC), is_stamp(line)

    def mask(match: re.Match[str]) -> str:
        date, time = _DATES.search(match[0]), _SECONDS.search(match[0])
        if not (time or bare):
            return match[0]
        time = time or _MINUTES.search(match[0])
        # Zones differ by half hours. A round time with no date and no seconds is more likely an appointment.
        if time and ((moment.minute - int(time[1]) + 1) % 30 > 3 or time[0].endswith((":00:00", ":30:00"))):
            return match[0]
        is_now = _is_today(date[0], moment) if date else time and (time.re is _SECONDS or int(time[1]) % 15)
        return BLANK if is_now else match[0]

    quiet = _ANY_STAMP.sub(mask, lowered)
    return line if quiet == lowered else quiet


def _is_today(date: str, moment: datetime) -> bool:
    numbers = [int(number) for number in _DIGITS.findall(date)]
    numbers += [number for number, name in enumerate(_MONTHS, 1) if name in date]
    days = (moment + timedelta(hours=hours) for hours in (-10, 0, 13))
    return any(
        sorted(numbers) == sorted([day.day, day.month, *year])
        for day in days
        for year in ([], [day.year], [day.year % 100])
    )
