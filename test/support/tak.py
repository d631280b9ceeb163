"""Listeners on loopback that stand in for ATAK and for TAK Server."""

import re
import socket
from xml.etree import ElementTree

_HEADER = rb"<\?xml [^\n]*\?>\n"
_DECIMAL, _TIME = r"-?\d+(\.\d+)?", r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z"
# What the base event schema requires.
_EVENT = {"version": r"2\.0", "uid": ".+", "type": r"\w+(-\w+)*", "how": r"\w(-\w+)*"}
_EVENT.update(dict.fromkeys(("time", "start", "stale"), _TIME))
_POINT = dict.fromkeys(("lat", "lon", "hae", "ce", "le"), _DECIMAL)


def parsed(data):
    """Return one event, which must be framed as TAK wants it and agree with the schema."""
    assert re.fullmatch(_HEADER + b"<event .*</event>", data, re.S)
    event = ElementTree.fromstring(data)
    assert [child.tag for child in event] == ["point", "detail"]
    for element, patterns in ((event, _EVENT), (event[0], _POINT)):
        assert set(element.attrib) == set(patterns)
        assert all(re.fullmatch(patterns[name], value) for name, value in element.items())
    assert event.get("start") < event.get("stale")
    return event


def degrees(event):
    return [float(event[0].get(name)) for name in ("lat", "lon")]


class Listener:
    """It holds its port from the start. Over TCP it refuses connections until `open`."""

    def __init__(self, scheme="udp", context=None):
        kind = socket.SOCK_DGRAM if scheme == "udp" else socket.SOCK_STREAM
        self.socket, self._context = socket.socket(type=kind), context
        self.socket.bind(("127.0.0.1", 0))
        self.socket.settimeout(120)
        self.url = f"{scheme}://127.0.0.1:{self.socket.getsockname()[1]}"
        self.client, self._stream = None, b""

    def open(self):
        self.socket.listen()

    def hang_up(self):
        self.client.close()
        self.client, self._stream = None, b""

    def next(self):
        if self.socket.type == socket.SOCK_DGRAM:
            return parsed(self.socket.recv(2**16))
        if self.client is None:
            client = self.socket.accept()[0]
            client.settimeout(120)
            self.client = self._context.wrap_socket(client, True) if self._context else client
        while b"</event>" not in self._stream:
            self._stream += (received := self.client.recv(2**16))
            assert received
        event, end, self._stream = self._stream.partition(b"</event>")
        return parsed(event + end)

    def until(self, wanted):
        return next(filter(wanted, iter(self.next, None)))

    def datagrams(self):
        """Return those that have come."""
        events = []
        self.socket.setblocking(False)
        try:
            while True:
                events.append(self.next())
        except BlockingIOError:
            self.socket.settimeout(120)
            return events

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for opened in filter(None, (self.client, self.socket)):
            opened.close()
