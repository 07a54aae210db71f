"""Find what an export left in a report, which hides its headings and sentence ends."""

import html
import re
from html.entities import html5

_TAGS = "br|p|div|span|b|i|u|strong|em|font|li|ul|ol|table|tr|td|h[1-6]|html|body|pre"
_MARKUP = re.compile(
    r"(?P<RTF>\{\\rtf|\\pard?\b)"
    r"|(?P<HL7>\\\.(?:br|sp|in|fi|nf)[ \d+-]*\\|\\X0[AD]\w*\\|\\[FSTREHN]\\|^(?:MSH|OBX)\|)"
    rf"|(?P<HTML>(?i:</?(?:{_TAGS})(?:\s+[\w-]+=[^<>]{{1,300}})?\s?/?>))"
    r"|(?P<BBCode>\[/[biu]\])"
    # Not a path, nor the \N of a missing value.
    r"|(?P<escaped>(?:\\r)?\\n(?![a-z]*\\\w\w)|_x000[DA]_)",
    re.MULTILINE,
)
_BREAK = re.compile(r"<br\s?/?>\r?\n?", re.IGNORECASE)
# An export may have escaped the ampersand of an entity again.
_ENTITY = re.compile(r"&(?:amp;)*(\w{1,32};|#\d{1,7};|#[xX][\da-fA-F]{1,6};)")


def decode_inline_html(text: str) -> str:
    """Replace HTML entities and `<br>`, which are common in exports that are otherwise plain."""
    return _BREAK.sub("\n", _ENTITY.sub(_decode_entity, text))


def _decode_entity(match: re.Match[str]) -> str:
    # `html.unescape` alone would also decode a prefix, such as "&not" in "edema&nothing".
    name = match[1]
    if name.startswith("#") or name in html5:
        return html.unescape(f"&{name}")
    return f"&{name}"


def markup_in(text: str) -> str | None:
    """Its name, for a message."""
    if any(map(text.__contains__, "\\<|_[")) and (found := _MARKUP.search(text)):
        return "line ends written as text" if found["escaped"] else f"{found.lastgroup} markup"
    return None
