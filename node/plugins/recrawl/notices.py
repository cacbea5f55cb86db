"""How a page that answers 200 says that it is missing."""

import re

from lxml import etree

# DokuWiki and MediaWiki say it in their markup, whatever the language.
_MARKED = etree.XPath(
    "boolean(//div[contains(@class, 'noarticletext')]"
    " | //*[contains(@class, 'dokuwiki') and contains(@class, 'mode_show') and contains(@class, 'notFound')])"
)
_NAME = r"""(?:\ (?:["“„«'‘].{1,80}["”“»'’]|you\ [\w\ '’]{1,30}|[^\s.]{1,80}))?"""
# The page itself is the subject, and the sentence says nothing else.
_SENTENCE = re.compile(
    rf"""\W*(?:(?:404|error|sorry|oops)\W+(?:but\ )?)*(?:
        (?:(?:this|that|the)\ )?(?:requested\ |wiki\ )?(?:page|topic|article|entry|post|document|item|product){_NAME}
        \ (?:(?:does|could|can|was|is)\ ?)?
        (?:n[o'’]?t\ (?:yet\ )?(?:exist|be\ found|found)|no\ longer\ exists|(?:has\ been|was)\ (?:deleted|removed))
        (?:\ yet|\ any\ ?more)?
      | (?:file\ )?not\ found | no\ such\ (?:page|topic|article) | there\ is\ currently\ no\ text\ in\ this\ page
      | (?:(?:diese[sr]?|die|der|das)\ )?(?:seite|thema|artikel){_NAME}
        \ (?:existiert\ (?:noch\ )?nicht(?:\ mehr)?|(?:wurde\ )?nicht\ gefunden)
      | (?:(?:cette|cet|ce|la)\ )?(?:page|article|sujet){_NAME}\ (?:n['’]existe\ (?:pas|plus)(?:\ encore)?|introuvable)
      | (?:(?:est[ae]|ess[ae]|quest[ao]|la|el|a)\ )?(?:p[aá]gina|tema|tópico|argomento){_NAME}
        \ (?:no|non|não)\ e[xs]iste(?:\ todavía|\ ancora)?
      | (?:(?:deze|dit|de)\ )?(?:pagina|onderwerp){_NAME}\ bestaat\ (?:nog\ )?niet
      | (?:(?:эта|этой|такой)\ )?страниц[аы]{_NAME}\ не\ (?:существует|найдена)
      | \w{{0,6}}(?:页面|頁面|主题|条目|文章)尚?不存在 | \w{{0,8}}ページは存在しません
    )\s*(?:[.!。！]|$)""",
    re.IGNORECASE | re.VERBOSE,
)


def is_marked_missing(root: etree._Element) -> bool:
    return bool(_MARKED(root))


def says_missing(line: str) -> bool:
    return bool(_SENTENCE.match(line))
