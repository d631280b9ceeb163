"""This machine's network interfaces, as DDS needs them."""

from __future__ import annotations

import fcntl
import ipaddress
import socket
import struct
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from uav_detector.core.errors import UserError

POLL_INTERVAL = 1.0  # seconds until a new address is noticed
_SIOCGIFFLAGS, _SIOCGIFADDR = 0x8913, 0x8915
_IFF_LOOPBACK, _IFF_RUNNING = 0x8, 0x40
# These have the same address on every machine, so Cyclone DDS would take two machines for one.
_BRIDGES = ("docker", "br-", "virbr")
_MOST = 3  # Cyclone DDS takes four, and loopback is one


class Interface(NamedTuple):
    """A way to other machines. A radio that is plugged in again has a new number."""

    number: int
    address: str


def interfaces(environment: Mapping[str, str]) -> list[Interface]:
    """Return those that are up with an IPv4 address; with `UAV_PEER`, the one that leads there."""
    found = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for number, name in sorted(socket.if_nameindex(), key=lambda i: not i[1].startswith("w")):
            request = struct.pack("40s", name.encode())
            with suppress(OSError):  # it has no address, or has just gone
                [flags] = struct.unpack_from("H", fcntl.ioctl(probe, _SIOCGIFFLAGS, request), 16)
                address = socket.inet_ntoa(fcntl.ioctl(probe, _SIOCGIFADDR, request)[20:24])
                up = flags & (_IFF_RUNNING | _IFF_LOOPBACK) == _IFF_RUNNING
                if up and not name.startswith(_BRIDGES):
                    found.append(Interface(number, address))
        if peer := environment.get("UAV_PEER"):
            with suppress(OSError):  # no route
                probe.connect((_address(peer), 9))  # asks the routing table, and sends nothing
            found = [i for i in found if i.address == probe.getsockname()[0]] or found
    return found[:_MOST]  # wireless ones first


def _address(peer: str) -> str:
    try:
        return str(ipaddress.IPv4Address(peer))
    except ValueError as error:  # a name could not be looked up while the radio is down
        raise UserError(f"UAV_PEER is {peer!r}; give the other end's IPv4 address") from error


def bind_to_loopback() -> None:
    """Make every UDP socket that this process has open deaf to other machines."""
    for path in list(Path("/proc/self/fd").iterdir()):
        try:
            opened = socket.socket(fileno=int(path.name))
        except OSError:  # no socket
            continue
        try:
            if (opened.family, opened.type) == (socket.AF_INET, socket.SOCK_DGRAM):
                opened.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        finally:
            opened.detach()
