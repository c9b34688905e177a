"""The few English words that the general rules in `words.py` would misjudge."""

# Each line is a set of alternatives, and a slash joins words that mean the same. A word belongs here only if it is too
# common to count as specific, or if the built-in space puts it close to its alternative or far from its synonym.
_ALTERNATIVES = """
on/enable/enabled/activate off/disable/disabled/deactivate
in/login/signin/checkin/inside out/logout/signout/checkout/outside
up down
over/above under/below
before after
more/most less/least/fewer
when where who why
he/him/his she/her/hers
next previous/last
early/earlier late/later
always sometimes
all some
for against
same different
give take
thick thin
horizontal vertical
husband wife
accept/accepted/approve/approved decline/declined/reject/rejected/refuse/refused/deny/denied
succeeded failed
lost stolen
better/best worse/worst
left right
front rear/back
top bottom
small/little medium large/big
red orange yellow green blue navy purple pink brown beige black white grey/gray silver gold
open/opened close/closed
buy/bought sell/sold
send/sent receive/received
import export
weekday/weekdays weekend/weekends
hourly daily weekly monthly quarterly yearly/annual/annually
parcel/package
broken/damaged
cash/money
change/modify
error/mistake
help/assist
choose/select
show/display
"""
# Maps each word to the number of its line and to the first of its synonyms.
SIDES = {
    word: (line, side.split("/")[0])
    for line, sides in enumerate(_ALTERNATIVES.splitlines())
    for side in sides.split()
    for word in side.split("/")
}

# These words name a different product even where the other text has nothing in their place.
EDITIONS = frozenset({"pro", "max", "plus", "mini", "ultra", "lite"})
DEGREES = {"extra": "x", "x": "x", "xx": "xx", "xxx": "xxx", "light": "light", "dark": "dark"}

_UNITS = """
mg/milligram mcg/μg/ug/microgram g/gram kg/kilo/kilogram lb/pound oz/ounce ml/millilitre/milliliter l/litre/liter
mm/millimetre/millimeter cm/centimetre/centimeter m/metre/meter km/kilometre/kilometer in/inch/inches ft/foot/feet
s/sec/second min/minute h/hr/hour mb/megabyte gb/gigabyte tb/terabyte w/watt v/volt pc/piece pk/pack
"""
UNITS = {
    name + plural: unit.split("/")[0] for unit in _UNITS.split() for name in unit.split("/") for plural in ("", "s")
}
del UNITS["ms"]

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
DATES = {name: day for day in f"{_MONTHS} {_DAYS}".split() for name in (day, day[:3])}


def usual_spelling(word: str) -> str:
    return UNITS.get(word) or DATES.get(word) or DEGREES.get(word, word)
