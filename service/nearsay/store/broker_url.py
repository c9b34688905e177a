"""Reading NEARSAY_BROKER_URL. It holds a password, so no message repeats any of it."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from nearsay.errors import InputError

_TLS_OPTIONS = ("ssl_cert_reqs", "ssl_check_hostname", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_FORM = "write redis://:password@host:6379/0, and percent-encode the password, with %2F for / and %40 for @"


def for_kombu(url: str) -> tuple[str, dict[str, Any]]:
    """The URL to give kombu, and the transport options that it cannot take from one."""
    if url.startswith("redis+socket://"):
        return url, {}
    addresses, _, query = url.partition("?")
    servers = addresses.split(";")
    if "@" in query or not all(map(_is_address, servers)):
        raise InputError(f"NEARSAY_BROKER_URL is not a Redis URL; {_FORM}")
    given = dict(parse_qsl(query))
    if url.startswith("rediss:") or any(key.startswith("ssl_") for key in given):
        _verify_by_default(given)
    options = _sentinel_options(given) if url.startswith("sentinel:") else {}
    # kombu reads the database from the first address, and a user may write it after the last.
    suffix = (urlsplit(servers[0]).path or urlsplit(servers[-1]).path) + (f"?{urlencode(given)}" if given else "")
    return ";".join(f"{parts.scheme}://{parts.netloc}{suffix}" for parts in map(urlsplit, servers)), options


def _is_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        is_redis = parts.scheme in ("redis", "rediss", "sentinel") and address.startswith(f"{parts.scheme}://")
        return is_redis and parts.port != 0 and not parts.fragment and bool(re.fullmatch(r"(/\d*)?", parts.path))
    except ValueError:
        return False


def _sentinel_options(given: dict[str, str]) -> dict[str, Any]:
    if "master_name" not in given:
        raise InputError(
            "NEARSAY_BROKER_URL does not name the Sentinel's master; write sentinel://host:26379/0?master_name=NAME"
        )
    reaching = {"password": given.pop("sentinel_password", None), "socket_connect_timeout": 2, "socket_timeout": 5}
    # kombu applies the URL's TLS options to the master alone.
    if tls := {key: given[key] for key in _TLS_OPTIONS if key in given}:
        reaching |= {**tls, "ssl": True, "ssl_check_hostname": tls["ssl_check_hostname"].lower() != "false"}
    return {"master_name": given.pop("master_name"), "sentinel_kwargs": reaching}


def _verify_by_default(given: dict[str, str]) -> None:
    """Require a valid certificate unless the URL says otherwise, since kombu by default accepts any."""
    demand = given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        raise InputError("ssl_cert_reqs in NEARSAY_BROKER_URL is not known; write required or none")
    if any(key.startswith("ssl_") and key not in _TLS_OPTIONS for key in given):
        raise InputError(
            f"NEARSAY_BROKER_URL has a TLS option that is not known; choose from {', '.join(_TLS_OPTIONS)}"
        )
    given["ssl_cert_reqs"] = demand
    given.setdefault("ssl_check_hostname", str(demand != "none"))
