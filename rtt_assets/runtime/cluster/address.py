"""From [compute] to an address that answers and may be sent the reports, without importing Ray."""

import socket
from urllib.parse import urlsplit

from rtt_assets.errors import RttError, StudyError
from rtt_assets.runtime import privacy
from rtt_assets.study.sections import checked_ray_address
from rtt_assets.study.variables import from_environment, variable_in

CONNECT_SECONDS = 3
OR_RUN_HERE = "To run on this machine alone, take [compute] out of the study file."


def reachable_address(given: str, confidential: bool) -> str:
    """Ray itself would go on trying for minutes."""
    address = given
    if name := variable_in(given):
        what = "the host and port of the cluster's head"
        address = from_environment(name, "ray_address", what, checked_ray_address)
    parts = urlsplit(f"//{address}")
    try:
        refuse_public(parts.hostname or "", confidential)
        socket.create_connection((parts.hostname, parts.port or 0), CONNECT_SECONDS).close()
    except OSError, UnicodeError:
        raise RttError(
            f"No Ray cluster answers at {address}. Start one with `ray start --head "
            f"--disable-usage-stats`, or mend `ray_address`. {OR_RUN_HERE}"
        ) from None
    return address


def refuse_public(host: str, confidential: bool) -> None:
    if not privacy.may_send(privacy.resolve(host), confidential=confidential, allow_remote=False):
        raise StudyError(
            f"The Ray node {host} is not at a loopback or private address, and these reports are "
            "confidential. Start every node with a private `--node-ip-address`, and name the "
            f"head's in `ray_address`. {OR_RUN_HERE}"
        )
