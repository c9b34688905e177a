"""Finding the message in an e-mail: what is left without quoted mail, greetings, the signature and legal notices.

The rules are regular expressions that Python and Postgres read alike, and the SQL function `_mail_sentences` applies
the same ones in the same order. Postgres takes the longest match where Python takes the first, so each pattern either
runs to the end of a line or of the text, or can match in only one way. Repeats are bounded, to keep the time linear.
"""

import re
from dataclasses import dataclass

from nearsay.analysis.markup import without_markup
from nearsay.analysis.pleasantries import ascii_lower, is_pleasantry
from nearsay.analysis.real_text import Rules


def _any(phrases: str) -> str:
    """Return a pattern for any of some phrases, which are separated by commas, in any case."""
    either = "|".join(phrase.strip() for phrase in phrases.split(","))
    return f"(?:{re.sub(r'[a-z]', lambda letter: f'[{letter[0]}{letter[0].upper()}]', either)})"


_GREETINGS = """hi, hiya, hello, hey, heya, howdy, dear, greetings, good (?:morning|afternoon|evening|day),
    to whom it may concern, hallo, guten (?:tag|morgen), sehr geehrter?, bonjour, bonsoir, hola, buenos d.as, ciao"""
_ADDRESSEES = """there, all, again, everyone, everybody, folks, guys, sirs?, madam, or, and, customer, services?, care,
    support, helpdesk, team, friends?, colleagues, damen, und, herren, van, de"""
# A farewell ends a mail wherever it stands. Thanks are also said within a message, so they need a name after them.
_FAREWELLS = """(?:with )?(?:(?:very |many )?(?:kind|kindest|best|warm|warmest|thanks (?:and|&)) )?(?:regards|rgds),
    (?:best|warm|good) wishes, (?:yours )?(?:sincerely|faithfully|respectfully|truly|cordially)(?: yours)?,
    all the best, mit freundlichen gr..?.en, (?:viele|beste|liebe|freundliche) gr..?.e, (?:bien )?cordialement,
    (?:un saludo|saludos)(?: cordiale?s?)?, atentamente, (?:cordiali|distinti) saluti, met vriendelijke groet(?:en)?"""
_THANKS = """(?:many |with )?(?:thanks|thank you|thx)(?: (?:again|a lot|(?:so|very) much|in advance|kindly))?, cheers,
    best, yours, warmly, take care, (?:talk|speak) soon, br, danke, merci, gracias, grazie"""
_DEVICES = """sent (?:from|via|with|using) (?:my )?(?:iphone|ipad|android|samsung|galaxy|huawei|pixel|blackberry),
    sent (?:from|via|with|using) (?:my )?(?:(?:smart|mobile |cell )?phone|mobile|outlook|mail|yahoo|gmail|proton),
    get outlook for, von meinem [^ ]+ gesendet, envoy. de mon, enviado desde mi"""
_NOTICE_TITLES = "(?:confidentiality|legal|privacy) (?:notice|note|statement|disclaimer), disclaimer, confidential"
_NOTICE_SUBJECTS = "(?:the (?:information|contents?) (?:[^ ]+ )?(?:in|of) )?this (?:e-?mail|message|communication)"
_NOTICE_WORDS = "confidential, privileged, intended (?:only|solely|for), (?:scanned|checked) for vir"
_NOTICES = """if you are not the intended recipient, please consider the environment,
    if you (?:have )?received this (?:e-?mail|message) (?:in error|by mistake)"""
_WROTE = "wrote, writes, schrieb, a .crit, escribi., ha scritto, schreef, escreveu, skrev"
_EARLIER = """original message, forwarded message, reply message, urspr.ngliche nachricht, weitergeleitete nachricht,
    message d.origine, message transf.r., mensaje original, messaggio originale"""
_FROM = "from, von, de, da, van"
_TO = "to, an, para"
_HEADERS = "sent, date, cc, bcc, reply-to, importance, gesendet, datum, envoy., enviado(?: el)?, fecha"
_SUBJECT = "subject, betreff, objet, asunto, oggetto"

# A quick test, on text whose ASCII letters are in lower case. If it finds nothing, there is nothing to cut off.
MAY_BE_WRAPPED = (
    r"[^ \n\r] *[\n\r][ \n\r]*[^ \n\r]|[<>]|--|regards|rgds|thank|thx|cheers|wishes|sincerely|faithfully|respectfully"
    r"|best[,!]|wrote|sent(?::| from| via| with| using)|outlook|confidential|intended|privileged"
    r"|^[ \n\r]*(?:hi[ ,!.:;y]|h[ae]llo|hey|howdy|hola|dear|greet|good|guten|to wh|sehr|bon|buen|ciao)"
)

_START, _END = r"(?<![^\n])", r"(?![^\n])"
_SENTENCE_START = r"(?:(?<![^\n])|(?<=[.!?] ))"
_CAPITALISED = "[A-ZÀ-ÖØ-Þ][a-zß-öø-ÿ'’][A-Za-zÀ-ÖØ-öø-ÿ'’-]{0,20}"
_NAME = rf"(?:[-–—~] ?)?(?:(?:Mrs?|Ms|Dr)\.? )?{_CAPITALISED}(?: (?:{_CAPITALISED}|[A-Z]\.?|van|von|de|der)){{0,3}}"
_FULL_NAME = rf"{_CAPITALISED}(?: (?:[A-Z]\.|van|von|de|der))? {_CAPITALISED}"
_NAME_ENDS = rf"(?:\.?{_END}|,| [|(–—-])"

# This character marks where an earlier mail begins. If the text itself has it, that is made a space first.
EARLIER_MAIL = "\x01"

HTML = f"<{_any('br, p, div, blockquote, table')}[ />]"
HTML_RULES: Rules = (
    (r"[\x01\r\n]", " "),
    (rf"<{_any('blockquote')}[^<>]*>|<div [^<>]*(?:gmail_quote|yahoo_quoted|divRplyFwdMsg)[^<>]*>", "\n>>>\n"),
    (r"<div [^<>]*(?:gmail_signature|moz-signature|id=.Signature)[^<>]*>", "\n--\n"),
    (rf"</{_any('p, table, h[1-6]')}>", "\n\n"),
    (rf"</?{_any('br, div, hr, li, tr')}(?:[ /][^<>]*)?>", "\n"),
)
SPACE_RULES: Rules = ((r"[\x01\t \u00a0\u202f\ufeff]+", " "), (r" ?(?:\r\n?|\n) ?", "\n"))
# These rules mark where each earlier mail begins.
THREAD_RULES: Rules = (
    (
        rf"{_START}>>>\n|(?:{_START}(?:> ?|-+ )?|(?<= ))(?:On|Am|Le|El|Il|Op|Em|Den) [^\n0-9]{{0,25}}[0-9]"
        rf"[^\n]{{0,120}}(?:\n[^\n]{{0,80}})?(?<![a-z]){_any(_WROTE)}(?:[^\n:]{{0,80}}:| -+)"
        rf"|{_START}[^\n]{{1,80}} (?:wrote|writes):(?=\n\n?>)"
        rf"|{_START}On [^\n,]{{1,40}}, [^\n]{{1,80}}(?<! I)(?<! we) wrote:{_END}"
        rf"|(?<!-)-{{2,}} ?{_any(_EARLIER)} ?-{{2,}}|{_START}{_any('begin forwarded message')}:"
        rf"|{_START}[^\n]{{0,30}}{_any('(?:reply|write) above this line')}[^\n]*"
        rf"|{_START}\*?{_any(_FROM)} ?:[^\n]{{1,200}}(?=\n\*?(?:(?:{_any(_HEADERS)}|{_any(_SUBJECT)}) ?:"
        # A journey has a "From" and a "To" as well, but no address and no subject.
        rf"|{_any(_TO)} ?:[^\n]*(?:@|(?:\n[^\n]*)?\n\*?{_any(_SUBJECT)} ?:)))"
        r"|(?<= )From:(?= [^\n]{1,100} (?:Sent|Date): )",
        f"\n{EARLIER_MAIL}\n",
    ),
    # Lines that start with > need no such mark, and without it a reply below them or between them is read.
    (rf"{EARLIER_MAIL}\n+(?=>)", ""),
)
QUOTED_LINE = rf"{_START}>[^\n]*"
QUOTE_MARKS = rf"{_START}>[> ]*"
# These rules run on one mail of a thread. The first cuts off its end, and the second removes lines and greetings.
MAIL_RULES: Rules = (
    (
        rf"(?:{_START}--{_END}|(?<=[.!?]) -- (?={_FULL_NAME})"
        rf"|{_SENTENCE_START}{_any(_FAREWELLS)}(?:[,.!]|{_END}| {_NAME}{_NAME_ENDS})"
        rf"|(?<= )(?:Kind|Best|Warm) [Rr]egards"
        rf"|{_SENTENCE_START}{_any(_THANKS)}(?:[,.!]{{0,3}}[ \n]\n?{_NAME}{_NAME_ENDS}"
        rf"|,\n\n?[^ \n]+(?: [^ \n]+)?{_END})"
        rf"|(?<= )(?:Thanks|Thank you|Cheers|Best|Regards), {_NAME}{_NAME_ENDS}"
        rf"|(?:(?<=[.!?]\n)|(?<=[^:\n]\n\n))(?:{_FULL_NAME}(?:(?:,| [|(–—-])[^\n?]{{1,60}})?"
        rf"(?=\n[^\n?]{{0,59}}[^\n.!?]{_END}))"
        rf"|(?:(?<=[.!?]\n)|(?<=[^\n]{{11}}[^:\n]\n\n)){_NAME}\n*(?:$|\n{_any(_DEVICES)})"
        rf"|{_SENTENCE_START}(?:{_any(_DEVICES)}|{_any(_NOTICES)}|{_any(_NOTICE_TITLES)}(?::|{_END})"
        rf"|{_any(_NOTICE_SUBJECTS)}[^.?!]{{0,120}}{_any(_NOTICE_WORDS)})"
        r")(?:[^\n]|\n)*",
        "",
    ),
    (
        rf"{_START}(?:\*?(?:{_any(_HEADERS)}|{_any(_FROM)}|{_any(_TO)}) ?:[^\n]*[0-9@][^\n]*"
        rf"|[^\n]{{0,30}}{_any('this (?:e-?mail|message) (?:originated|came|was sent) from outside')}[^\n]*"
        rf"|(?:\*?{_any(_SUBJECT)} ?:\*? ?)?(?:{_any('re, fwd?, aw, wg')}: ?)+|\*?{_any(_SUBJECT)} ?:"
        rf"|(?:{_any(_GREETINGS)}|{_any('morning, afternoon, evening')}(?=[ ,]))"
        rf"(?: (?:(?:Mrs?|Ms|Dr)\.|{_CAPITALISED}|{_any(_ADDRESSEES)}|[a-z]+(?= team| department|,\n))){{0,4}}"
        rf"(?: ?[,!:;]|(?<!Mr)(?<!Mrs)(?<!Ms)(?<!Dr)\.| [–—-]|{_END}))",
        "",
    ),
)
# A line break within a paragraph ends no sentence if the line was full, or if the next one goes on in lower case.
SOFT_BREAK = r"(?<=[^\n.!?:])\n(?=[a-z])|(?<=[^\n]{54}[^\n.!?:])\n(?=[^\n])"
SENTENCE_END = r"\n|(?<=[.!?])(?<!Mr\.)(?<!Mrs\.)(?<!Dr\.)(?<!\.[a-z]\.) |(?<=[。！？])"
# A limit on the mails of a thread that are searched for one that says something.
MOST_MAILS = 4


@dataclass(frozen=True)
class Message:
    """What is read of a text. Unless it `is_cut`, that is the whole `text` as it was given."""

    text: str
    is_cut: bool = False

    @property
    def if_cut(self) -> str | None:
        return self.text if self.is_cut else None

    @property
    def sentences(self) -> list[str]:
        return self.text.split("\n") if self.is_cut else _sentences(_tidy(self.text))


def message_of(text: str) -> Message:
    """Return the newest mail of a thread that says something, with a sentence on each line."""
    if not re.search(MAY_BE_WRAPPED, ascii_lower(text)):
        return Message(text)
    tidy = _tidy(text)
    thread = _rewritten(tidy, THREAD_RULES)
    mails = re.sub(QUOTED_LINE, "", thread).split(EARLIER_MAIL)[:MOST_MAILS]
    for mail in [*mails, *re.sub(QUOTE_MARKS, "", thread).split(EARLIER_MAIL)[:MOST_MAILS]]:
        body = _rewritten(mail, MAIL_RULES)
        if body == tidy:
            break
        if said := [sentence for sentence in _sentences(body) if not is_pleasantry(sentence)]:
            return Message("\n".join(said), is_cut=True)
    return Message(text)


def _tidy(text: str) -> str:
    if "<" in text and re.search(HTML, text):
        text = without_markup(_rewritten(text, HTML_RULES))
    return _rewritten(text, SPACE_RULES).strip(" \n")


def _sentences(text: str) -> list[str]:
    return [found for each in re.split(SENTENCE_END, re.sub(SOFT_BREAK, " ", text)) if (found := each.strip(" "))]


def _rewritten(text: str, rules: Rules) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text
