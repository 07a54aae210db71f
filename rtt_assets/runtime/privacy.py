"""Where confidential reports may be sent."""

import socket
from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address, ip_network

# Named one by one: `is_private` also passes link-local, reserved and tunnelling ranges.
LOCAL_NETWORKS = [
    ip_network(network)
    for network in (
        "127.0.0.0/8",
        "10.0.0.0/8",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "::1",
        "fc00::/7",
    )
]


def may_send(addresses: Iterable[str], *, confidential: bool, allow_remote: bool) -> bool:
    """Given every address that a server's name stands for."""
    if allow_remote or not confidential:
        return True
    verdicts = [_is_local(address) for address in addresses]
    return bool(verdicts) and all(verdicts)


def resolve(host: str) -> list[str]:
    return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def _is_local(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    # People copy 0.0.0.0 from a server's log; as a destination it means this machine.
    return address.is_unspecified or any(address in network for network in LOCAL_NETWORKS)
