"""The translators that a study can choose from."""

from rtt_assets.runtime.host import Host
from rtt_assets.store.anchor_texts import AnchorTexts
from rtt_assets.store.cache import Cache
from rtt_assets.store.epochs import Epochs
from rtt_assets.store.sightings import Sightings
from rtt_assets.store.tables import Store
from rtt_assets.study.model import Study
from rtt_assets.translate.engines.command import Command
from rtt_assets.translate.engines.local.seq2seq import Seq2Seq
from rtt_assets.translate.engines.served.server import Server
from rtt_assets.translate.identity.recognised import Records
from rtt_assets.translate.translator import Translator


def make_translator(
    study: Study, name: str, cache: Cache, host: Host | None = None, confidential: bool = False
) -> Translator:
    """`confidential` is for reports that are so, though the study's own may not be."""
    section = study.translators[name]
    confidential |= study.cohort.confidential
    records = Records(
        Epochs(study.output / "epochs.json", name),
        AnchorTexts(cache, Store(study.database)),
        Sightings(study.output, name, study.file, getattr(section, "base_url", None)),
    )
    match section.kind:
        case "openai":
            return Server(section, study.seed, records, confidential)
        case "seq2seq":
            return Seq2Seq(section, study.folder, host or Host())
        case "command":
            return Command(section, study, records, confidential)
