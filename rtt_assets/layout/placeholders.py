"""What databases, spreadsheets and data frames write for a missing value."""

import re

_WORD = (
    r"nan|nat|none|(?:system\.)?(?:db)?null|n/?a|n\.a\.|undefined|object object"
    r"|blank|empty|missing|\\n|#[\w/ ]+[!?]|#n/a"
)
_MISSING = re.compile(rf"""[\W_]*|["'(\[<{{]?(?:{_WORD})["')\]>}}]?""", re.IGNORECASE)
_HEADING = re.compile(r"(?i)\b(?:findings|impression|conclusion):")
LONGEST = 200


def is_missing(text: str) -> bool:
    """Also for a text of no letter and no digit."""
    if len(text) > LONGEST:
        return False
    # A template may have been filled with them.
    return all(_MISSING.fullmatch(it.strip()) for it in _HEADING.split(text))
