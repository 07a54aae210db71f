"""The one hash behind cache keys and fingerprints. Stored files depend on its exact values."""

import hashlib
import json

_JSON = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False)


def digest(*parts: object) -> str:
    encoded = _JSON.encode(parts).encode()
    return hashlib.blake2b(encoded, digest_size=16).hexdigest()
