"""What a study file allows, and its author is unlikely to mean."""

from collections.abc import Iterator

from rtt_assets.runtime.program import Program
from rtt_assets.study.model import Study
from rtt_assets.study.sections import PAPER_PROMPT


def advice(study: Study) -> Iterator[str]:
    yield from _warn_of_untracked_files(study)
    for name, translator in study.translators.items() if study.own_findings else ():
        if getattr(translator, "prompt", None) == PAPER_PROMPT:
            yield (
                f"The findings are your own, but the default prompt of {name} calls every text a "
                f"chest X-ray report. If they are not, set `prompt` under [translators.{name}]."
            )


def _warn_of_untracked_files(study: Study) -> Iterator[str]:
    tables = {f"translators.{name}": section for name, section in study.translators.items()}
    for table, section in [*tables.items(), ("labeler", study.labeler)]:
        if section.kind == "command" and section.files is None:
            # The arguments are counted and not quoted, since this warning reaches Dagster's log.
            paths = Program(section, study.folder, study.output).list_untracked_arguments()
            if paths:
                yield (
                    f"`{table}.command` names {len(paths)} file(s) whose edits make no result "
                    f"stale. List those that the program reads in `files` under [{table}], or set "
                    "`files = []` if it reads none."
                )
