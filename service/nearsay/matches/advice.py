"""What the command line and the pages tell someone to do next with a stored match."""

import shlex

from pydantic_core import to_json

from nearsay.corpora.revisions import find_corpus
from nearsay.results.reading import ResultInfo
from nearsay.store.database import Database
from nearsay.verdicts.stored import verdicts_on

_JOB_OPTIONS = ("k", "one_to_one", "min_score", "min_probability", "within", "where", "explain", "space")


def command_of(result: ResultInfo) -> str:
    """Return the command that would run the result's job again."""
    words = ["nearsay", "match", result.corpus, *filter(None, [result.match_corpus])]
    words += [word for key in result.options["fields"] for word in ("--field", key)]
    for name in _JOB_OPTIONS:
        value = result.options.get(name)
        if value is not None and value is not False and (name, value) != ("k", 1):
            words.append("-k" if name == "k" else f"--{name.replace('_', '-')}")
            words += [] if value is True else [value if isinstance(value, str) else to_json(value).decode()]
    return shlex.join(words)


def until_calibrated(db: Database, result: ResultInfo) -> str | None:
    """Say what the result's probabilities still need, in a clause that begins with "until". None means nothing."""
    if result.options.get("calibrated") is not False:
        return None
    from nearsay.algorithms.linkage.model import LEAST_OF_EACH, LEAST_VERDICTS

    with db.snapshot() as tx:
        left, right = (find_corpus(tx, name).id for name in (result.corpus, result.match_corpus or result.corpus))
        answers = [each.same for each in verdicts_on(tx, left, right, result.options["fields"]) if not each.changed]
    more = LEAST_VERDICTS - len(answers)
    lacking = {name: LEAST_OF_EACH - answers.count(name == "same") for name in ("same", "different")}
    kinds = " and ".join(f"{count} more “{name}”" for name, count in lacking.items() if count > 0)
    if more > sum(max(count, 0) for count in lacking.values()):
        needed = " and ".join(f"{count} “{name}”" for name, count in lacking.items() if count > 0)
        verdicts = "is one more verdict" if more == 1 else f"are {more} more verdicts"
        return f"until there {verdicts}" + f", including at least {needed}" * bool(needed)
    if kinds:
        return f"until there are {LEAST_OF_EACH} verdicts of each answer, which takes {kinds}"
    return f"until `{command_of(result)}` runs again, and learns from the verdicts"
