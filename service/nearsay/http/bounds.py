"""Limits on what one request may carry and ask for, beyond nearsay.limits. docs/http.md states them."""

BODY_BYTES = 2**20
UPLOAD_BYTES = 8 * 2**20
# The sign-in form is the only body that is read before a token has been checked.
SIGN_IN_BYTES = 4_096
UPLOAD_TEXTS = 50_000
EXPLAINED_HITS = 100
# These two limit a batch that is answered directly, without a job.
BATCH_TEXTS = 1_000
BATCH_HITS = 20_000
# This limits the request line and headers. A page's URL holds its texts, at up to twelve bytes a character.
HEAD_BYTES = 2**20
# A page first shows a passage of a long text, and on request shows up to SHOWN_CHARACTERS of it.
PASSAGE_CHARACTERS = 400
SHOWN_CHARACTERS = 5_000
PAGE_ITEMS = 100
KEY_CHARACTERS = 200

# This many requests are served at once. The database's pool keeps as many connections open.
THREADS = 16
# Exact searches, and those for more texts than this, are heavy, and run one at a time.
LIGHT_SEARCH_TEXTS = 200
