"""The addresses of pages."""

import re
from urllib.parse import quote, urlencode

from fastapi import Request

# A browser takes //host and /\host for another site.
_OWN = re.compile(r"/(?![/\\])[!-~]*")


def address(path: str, /, **parameters: object) -> str:
    """Build a URL. A list becomes a repeated parameter, and None is left out."""
    query = urlencode({name: value for name, value in parameters.items() if value is not None}, doseq=True)
    return f"{path}?{query}" if query else path


def changed(request: Request, **parameters: object) -> str:
    """The request's own address, with some parameters replaced."""
    given = {name: request.query_params.getlist(name) for name in request.query_params}
    return address(quote(request.scope["path"]), **{**given, **parameters})


def destination(request: Request) -> str:
    """Return the page to go to after signing in, which is always on this site."""
    if request.scope["path"] == "/session":
        wanted = request.query_params.get("next", "/")
    else:
        wanted = changed(request, token=None) if request.method == "GET" else "/"
    return own(wanted)


def own(wanted: str) -> str:
    """Return an address that a request gave, or the front page's if it would lead to another site."""
    return wanted if _OWN.fullmatch(wanted) else "/"
