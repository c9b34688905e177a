"""Who may read, and who may write."""

import hmac
import re
import secrets
from dataclasses import dataclass, field
from enum import IntEnum

from nearsay.errors import InputError
from nearsay.settings import variable

COOKIE = "nearsay_session"


class Access(IntEnum):
    """What a caller may do. JUDGE, which the read-write token's cookie gives, is to read and to give verdicts."""

    NONE = 0
    READ = 1
    JUDGE = 2
    WRITE = 3


@dataclass(frozen=True)
class Tokens:
    """The server's tokens, and the access that each `grants`. `made` is the one invented if none was set."""

    grants: dict[str, Access] = field(repr=False)
    made: str | None = field(default=None, repr=False)

    @classmethod
    def from_environment(cls, *, may_invent: bool) -> "Tokens":
        grants: dict[str, Access] = {}
        for name, access in (("API_TOKEN", Access.WRITE), ("API_READ_TOKEN", Access.READ)):
            if (token := variable(name)) is None:
                continue
            if not re.fullmatch(r"[!-~]{1,1000}", token):
                raise InputError(f"NEARSAY_{name} cannot go in a header; use up to 1,000 ASCII characters, no spaces")
            if token in grants:
                raise InputError("NEARSAY_API_READ_TOKEN equals NEARSAY_API_TOKEN, so it could write; choose another")
            grants[token] = access
        if grants:
            return cls(grants)
        if not may_invent:
            raise InputError(
                "the API has no token; set NEARSAY_API_TOKEN, or NEARSAY_API_READ_TOKEN for reading only, "
                "to a secret such as `openssl rand -hex 24` prints"
            )
        made = secrets.token_hex(24)
        return cls({made: Access.WRITE}, made)

    @property
    def secrets(self) -> list[str]:
        return [*self.grants, *map(session_of, self.grants)]

    def access_of_token(self, given: str) -> Access:
        return max(access if _same(token, given) else Access.NONE for token, access in self.grants.items())

    def access_of_session(self, given: str) -> Access:
        held = max(access if _same(session_of(token), given) else Access.NONE for token, access in self.grants.items())
        return min(held, Access.JUDGE)

    def form_key(self, held: Access) -> str:
        """Return the secret that a verdict's form must send back, or nothing to someone who may not give verdicts.

        A browser adds the cookie to a form of any page on this host, but only our own pages know this key.
        """
        token = max(self.grants, key=self.grants.__getitem__)
        return hmac.new(token.encode(), b"nearsay form", "sha256").hexdigest() if held >= Access.JUDGE else ""

    def is_form_key(self, given: str) -> bool:
        return _same(self.form_key(Access.JUDGE), given)


def session_of(token: str) -> str:
    """The cookie's value. Browsers send cookies to every port of a host, so it must not give the token away."""
    return hmac.new(token.encode(), b"nearsay page", "sha256").hexdigest()


def _same(secret: str, given: str) -> bool:
    return hmac.compare_digest(secret.encode(), given.encode(errors="replace"))
