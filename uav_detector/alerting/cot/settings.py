"""What a user can set in Cursor-on-Target."""

from __future__ import annotations

import re
from dataclasses import dataclass

from uav_detector.core.errors import UserError
from uav_detector.core.settings import Settings, setting

_URL = r"(?:udp|udp\+broadcast|tcp|tls)://[A-Za-z0-9.-]+:([1-9][0-9]{0,4})"


@dataclass(frozen=True)
class CotSettings(Settings):
    """None is live, so no command can send the alerts elsewhere."""

    cot_url: str = setting(
        "", "Send alerts to TAK at udp://, tcp:// or tls://HOST:PORT; empty to send nothing."
    )
    cot_callsign: str = setting("UAV", "What a marker's name begins with.")
    cot_stale: int = setting(
        86_400, "Seconds that a marker lasts after it was last sent.", 30, 30 * 86_400
    )
    cot_certificate: str = setting("", "For tls: a PEM file of the client's certificate and key.")
    cot_ca: str = setting("", "For tls: a PEM file of the authority that signed the server's.")
    cot_server_name: str = setting("", "For tls: the name in the server's, if it is not HOST.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cot_url:
            return
        url = re.fullmatch(_URL, self.cot_url)
        if not url or int(url[1]) >= 2**16:  # it is not quoted, as it may hold a password
            raise UserError(
                "cot_url is not udp://, udp+broadcast://, tcp:// or tls:// and then HOST:PORT; "
                "give one such as udp://239.2.3.1:6969"
            )
        files = [self.cot_certificate, self.cot_ca]
        if self.cot_url.startswith("tls") and not all(files):
            raise UserError("cot_url is tls; give cot_certificate and cot_ca as well")
        if any(files) and not self.cot_url.startswith("tls"):
            raise UserError("cot_url would not be encrypted, despite the certificate; use tls://")
