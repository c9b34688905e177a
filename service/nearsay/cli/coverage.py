"""Saying how much of some texts a space knows."""


def words_known(coverage: float, composed: float | None, words: str) -> str:
    """Return a clause on a space's coverage, written to follow the word "which"."""
    held = f"holds {coverage - (composed or 0):.0%} of {words}"
    return f"{held} and composes {composed:.0%} from pieces" if composed else held
