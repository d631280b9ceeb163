"""The connection to TAK, which PyTAK makes."""

from __future__ import annotations

import asyncio
import socket
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from uav_detector.alerting.cot.settings import CotSettings
from uav_detector.core.errors import UserError
from uav_detector.core.storage import read_text

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it names the extras that it lacks, and we use none
    import pytak
    from pytak.client_functions import get_ssl_ctx, get_tls_config

GAP = 0.002  # seconds after each event, so that a burst overflows no receiver
_PATIENCE = 10  # seconds of a server's silence after which a connection is given up


def configuration(settings: CotSettings) -> dict[str, str]:
    """Return PyTAK's settings, or refuse certificates that it cannot load."""
    scheme, address = settings.cot_url.split("://")
    if scheme != "tls":  # without +wo, UDP would also listen on that port
        return {"COT_URL": f"{scheme}{'+wo' * scheme.startswith('udp')}://{address}"}
    own, authority = (
        Path(file).expanduser() for file in (settings.cot_certificate, settings.cot_ca)
    )
    tls = {
        "PYTAK_TLS_CLIENT_CERT": own,
        "PYTAK_TLS_CLIENT_KEY": own,
        "PYTAK_TLS_CLIENT_CAFILE": authority,
        "PYTAK_TLS_SERVER_EXPECTED_HOSTNAME": settings.cot_server_name,
    }
    config = {key: str(value).replace("%", "%%") for key, value in tls.items()}  # for configparser
    try:
        if own.suffix == ".p12" or "ENCRYPTED" in read_text(
            own
        ):  # OpenSSL would ask at the terminal
            raise ValueError("it has a password")
        get_ssl_ctx(get_tls_config(config))
    except (OSError, ValueError) as error:
        raise UserError(
            f"cannot load {own} and {authority} ({error.__cause__ or error}); make each a PEM file "
            "without a password: openssl pkcs12 -nodes -in FILE.p12 -out FILE.pem"
        ) from error
    return {"COT_URL": settings.cot_url, **config}


@asynccontextmanager
async def connected(config: dict[str, str]) -> AsyncIterator[Callable[[bytes], Awaitable[None]]]:
    """Yield what sends one event. It raises once the other end is known to be gone."""
    reader, writer = await asyncio.wait_for(pytak.protocol_factory(config), _PATIENCE)
    if reader is None:
        try:
            yield partial(_send_datagram, writer)
        finally:
            writer.close()
        return
    # Else TCP would wait for minutes, ever more seldom trying, after the radio has been out.
    writer.get_extra_info("socket").setsockopt(
        socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * _PATIENCE
    )
    listening = asyncio.ensure_future(_discard(reader))

    async def send(event: bytes) -> None:
        writer.write(event)
        await asyncio.wait_for(writer.drain(), _PATIENCE)
        await asyncio.sleep(GAP)
        if listening.done():
            raise ConnectionError("the server has closed the connection")

    try:
        yield send
    finally:
        listening.cancel()
        writer.close()
        with suppress(OSError, asyncio.TimeoutError):
            await asyncio.wait_for(writer.wait_closed(), 1)


async def _send_datagram(writer: Any, event: bytes) -> None:
    await writer.send(event)
    await asyncio.sleep(GAP)
    writer.exception  # noqa: B018 - raises a refusal that has come back


async def _discard(reader: asyncio.StreamReader) -> None:
    """Read what a server sends all its clients, so that it goes on serving this one."""
    with suppress(OSError):
        while await reader.read(2**16):
            pass
