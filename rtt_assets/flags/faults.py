"""Faults that show in a translation's text. Flags are counted, and never alter a text.

Each kind has its own module, and faults.toml holds the words that they look for.
"""

from collections.abc import Set

from rtt_assets.flags.chatter import read_chatter
from rtt_assets.flags.copying import is_untranslated
from rtt_assets.flags.leftovers import has_leftovers
from rtt_assets.flags.lengths import is_much_longer, is_much_shorter
from rtt_assets.flags.loops import is_looping
from rtt_assets.flags.scripts import has_foreign_letters, lacks_own_script
from rtt_assets.study.identification import is_clearly_not
from rtt_assets.study.languages import Language


def find_faults(
    output: str, given: str, source: Language, target: Language, known: Set[str] = frozenset()
) -> set[str]:
    """The faults of one leg, judged against that leg's own input, with those that are `known`."""
    if not output.strip():
        return set(known)
    # Chatter is often English and may quote the input, so some checks see only the translation.
    faults, translation = read_chatter(output, given, source, target)
    if any(fence in output and fence not in given for fence in ("```", "~~~")):
        faults.add("fence")
    if has_leftovers(output, given):
        faults.add("markup")
    if has_foreign_letters(output, given, source, target) or lacks_own_script(translation, target):
        faults.add("wrong_script")
    if is_untranslated(translation, given, target):
        faults.add("untranslated")
    is_named = faults & {"wrong_script", "untranslated"} or output == given
    if not is_named and is_clearly_not(translation, target):
        faults.add("wrong_language")
    if is_looping(output, given):
        faults.add("repetition")
    # Length names no cause, so it speaks only where nothing else has.
    faults |= known
    if faults <= {"reasoning"} and is_much_shorter(output, given):
        faults.add("omission")
    if faults <= {"reasoning"} and is_much_longer(output, given):
        faults.add("addition")
    return faults
