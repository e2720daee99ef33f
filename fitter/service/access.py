"""Who may ask. Any page in a user's browser can send requests to a server on their machine."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from fitter.errors import DataError

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?")
_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{16,}")


@dataclass(frozen=True, kw_only=True)
class Access:
    token: str | None = field(default=None, repr=False)
    names: frozenset[str] = frozenset()
    """The host names that mean this server, besides loopback's."""
    any_address: bool = False
    """Whether every numeric address does too. No other site can be rebound to one."""

    @classmethod
    def of(cls, host: str, token: str | None = None, names: Iterable[str] = ()) -> "Access":
        """Return the rules for listening on `host`. If others can reach it, there is a token."""
        if token is not None and not _TOKEN.fullmatch(token):
            raise DataError(
                "A token needs at least 16 letters or digits, and no spaces. "
                "Give none, and one is made for you."
            )
        exposed = not _is_loopback(host)
        known = {*names, host, socket.gethostname()} if exposed else set(names)
        if token is None and known:
            token = secrets.token_urlsafe(24)
        return cls(token=token, names=frozenset(map(str.lower, known)), any_address=exposed)

    def refusal(self, headers: Mapping[str, str], *, public: bool) -> tuple[int, str] | None:
        """Return the status and the reason, unless the request may go on.

        A `public` resource is a part of the page, and the same on every server.
        """
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return 403, "This server does not answer to that host name. See --allow-host."
        origin = headers.get("origin")
        foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # A browser sends no origin for another site's <img> or link, but it does send this.
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (embedded and not public):
            return 403, "Requests from other sites' pages are refused."
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token is None or public:
            return None
        if scheme.lower() == "bearer" and secrets.compare_digest(
            given.encode(), self.token.encode()
        ):
            return None
        return 401, "This server needs its token, in the header 'Authorization: Bearer TOKEN'."

    def _is_ours(self, host: str) -> bool:
        parts = _HOST.fullmatch(host)
        if parts is None:
            return False
        name = parts[1] or parts[2]
        numeric = _address(name) is not None
        return _is_loopback(name) or name in self.names or (self.any_address and numeric)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return name.lower() == "localhost" if address is None else address.is_loopback
