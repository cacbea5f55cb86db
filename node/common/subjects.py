"""The headings under which `--help` and the reference list the settings.

A setting names its own, as in `Meta(extra=subjects.LIMITS)` or `Meta(extra={"subject": "Prices"})`. One that names
none is listed under the name of its plug-in.
"""

PAGES = {"subject": "Choosing pages"}
LIMITS = {"subject": "Limits"}
ORDER = {"subject": "Order and focus"}
NETWORK = {"subject": "Logins and network"}
SPEED = {"subject": "Speed and politeness"}
DOWNLOADS = {"subject": "Downloads"}
FRESH = {"subject": "Keeping fresh"}
