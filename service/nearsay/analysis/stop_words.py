"""The built-in English stop list, as tokens. Each space stores its own copy."""

_GROUPS = (
    "a an the this that these those each every either neither some any both all such other another",
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves",
    "he him his himself she her hers herself it its itself they them their theirs themselves",
    "who whom whose which what when where why how there here",
    "am is are was were be been being have has had having do does did doing",
    "will would shall should can could may might must",
    "about after against among as at before between by during for from in into of on onto",
    "through to upon with within",
    "and but or nor if then than because so while although though whether until",
    "also just very too only own same again more most",
    # What is left of a contraction once it is split at its apostrophe.
    "s d m ll re ve",
)

ENGLISH = frozenset(word for group in _GROUPS for word in group.split())

TELL_QUESTIONS_APART = frozenset({
    "who", "whom", "whose", "which", "what", "when", "where", "why", "how", "can", "i", "my", "us",
    "a", "another", "other", "more", "most", "than", "from", "before", "after",
})  # fmt: skip
# The words that `sts-query` drops from a query if the space keeps stop words.
ENGLISH_IN_QUERIES = ENGLISH - TELL_QUESTIONS_APART
