"""Where the text of a report gives way to its staff's names."""

import re

_DEGREE = r"(?:M\.? ?D|D\.O|DO|MBBS|MBChB|FRCR|FRCPC|FRANZCR|Ph\.?D|RN|PA-C)\b"
_WITH_A_DEGREE = rf"(?:[A-Z][\w'.-]*,? ){{1,4}}{_DEGREE}"
_TITLE = r"(?:Dra?|Prof|Doctor)\b"
_NAME = rf"{_TITLE}|[A-Z]\. ?[A-Z]|{_WITH_A_DEGREE}"
_SIGNED = (
    "signed|dictated|transcribed|approved|reported|verified|finali[sz]ed|authori[sz]ed|validated"
    "|authenticated|released|interpreted|attested|read|typed|reviewed|edited|requested|ordered"
)
_OPENING = (
    r"(?i:(?:this|the|final|report|document|study|exam\w*|images?|has|have|been|was|were|is|and"
    r"|\w+ly|\w+ed|e|co)[ -]){0,8}"
)
_ROLE = (
    "radiologist|physician|doctor|consultant|resident|attending|fellow|registrar|technologist"
    "|radiographer|transcriptionist|typist|author|provider|workstation|signature|signer|dictation"
    f"|transcription|job|cc|{_SIGNED}"
)
_FORMS = [
    # "Verified by CT" and "caused by Klebsiella" name nobody.
    rf"(?=[A-Z]){_OPENING}(?i:(?:{_SIGNED})(?: \w+ly)? by) (?:[A-Z][a-z]|[A-Z]{{3,}},? [A-Z]{{2}})",
    rf"(?=[A-Z]){_OPENING}(?i:(?:\w+ed|read)(?: \w+ly)? by) ?(?:{_NAME})",
    rf"{_OPENING}(?i:(?:electronically|digitally) (?:{_SIGNED})|signed (?:by\b|on\b|\d))",
    r"(?i:sgd\b|page \d+ of \d|[^.\n]{0,60}(?:computer|electronically).generated)|(?<=\n)_{8,}\s*$",
    rf"{_OPENING}(?i:(?:dictated|transcribed) (?:by (?!the\b|clinical)|on\b|but not read))",
    rf"(?i:(?:[a-z]+[ -]){{0,2}}(?:{_ROLE}|\w+ed by(?<!caused by))"
    r"(?: (?:id|name|date|time|on|by|at))? ?[:#])",
    r"(?i:(?:d|t|dd|dt|tt|date|time)(?:/\w+)?: ?\d\d?[/.:-]\d)",
    r"(?i:end of (?:the )?(?:\w+ )?(?:report|impression|dictation|document)\b|report ends?\b)",
    r"(?i:(?:final|verified|signed) report\W{0,40}$)",
    r"(?i:/e?s/|(?:e-?|electronic )?signature\b|thank(?:s| you) for"
    r"|(?:kind |best )regards\b|sincerely\b)",
    r"(?i:i,? [^\n]{0,60}(?:personally reviewed|agree with the))",
    # A name on a line of its own.
    rf"(?:{_TITLE}\.?(?: [A-Z][\w'.-]*){{1,4}}|{_WITH_A_DEGREE}\.?)(?:,[^\n]{{0,60}})?[) \t\r]*$",
]
SIGNATURE = re.compile(
    rf"(?:^|(?<=[.!?] ))[ \t*_=~<\[(#-]{{0,40}}(?:{'|'.join(_FORMS)})", re.MULTILINE
)
