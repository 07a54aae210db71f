"""The texts of anchors. They are report text, so they lie only in the cache and the database."""

from collections.abc import Collection, Iterable

from rtt_assets.store.cache import Cache
from rtt_assets.store.epochs import hash_of
from rtt_assets.store.tables import Store

_KEY = "anchor {}".format


class AnchorTexts:
    def __init__(self, cache: Cache, store: Store) -> None:
        self._cache, self._store = cache, store

    def keep(self, texts: Iterable[str]) -> None:
        self._cache.put((_KEY(hash_of(it)), it.encode()) for it in texts)

    def find(self, hashes: Collection[str], has_lock: bool) -> dict[str, str]:
        """By hash. One that is in neither file is left out."""
        keys = list(map(_KEY, hashes))
        found = self._cache.get_all(keys) if has_lock else self._cache.peek(keys)
        texts = [it.decode(errors="replace") for it in found.values()]
        if missing := set(hashes).difference(map(hash_of, texts)):
            texts += (in_database := self._store.inputs(missing))
            if has_lock:
                self.keep(in_database)
        return {hash_of(it): it for it in texts}
