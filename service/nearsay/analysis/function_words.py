"""The articles, pronouns and the like of many languages, as tokens, from the Stopwords ISO lists."""

import re
from collections.abc import Iterable
from functools import cache

from nearsay.analysis import languages, stop_words
from nearsay.analysis.real_text import folded
from nearsay.analysis.unspaced import is_unspaced

# The languages that py3langid and the lists name differently.
_LIST_NAMES = {"nb": "no", "nn": "no", "bs": "hr", "sr": "hr"}
# These are function words in some language, but say something in English. So do most lone letters, as in "plan B".
_ENGLISH_CONTENT = """
ac ad ai air ale ban bar bat bet bra car care com come con data day dell den die dig dr era eta eu ex fan far fur go god
ham hat hay ir jest like mag man mat media men met min net one os out over pan par per plus pod post pot pour pre pro
program see sex sin sit son sub super tan tar ten under van via war www b c f g h k n p r v w x z"""
# Some lists were made by counting, and so hold common words that say what a text is about.
_CONTENT = {
    "de": "gott jahr jahre jahren mann mensch menschen mittel morgen offen ordnung recht rechte startseite suche tag "
    "tage tagen teil uhr zeit",
    "es": "acuerdo cuenta día días empleo estado estados horas informe lugar país tiempo total trabajo uso valor",
    "fr": "début droite essai état force ouvert ouverte parole personnes pièce retour sujet valeur",
    "it": "anni anno anticipo attesa città comprare consiglio giorni giorno gruppo luogo mesi mondo nome paese posto "
    "registrazione tempo titolo uomo vita",
    "pt": "anos apoio área corrente custa desligado estado falta grupo hora horas iniciar local meses noite nome obra "
    "pessoas ponto pontos sistema tempo trabalho valor viagem",
    "ru": "вернуться вечер вода война вопрос время глаз год года голова голос город дверь день деньги дом дорога душа "
    "ждать жена женщина жизнь земля имя книга комната лицо мать машина место мир москва народ нога ночь окно отец "
    "плечо пол получить процентов путь работа работать ребенок россия рука русский свет сон стол страна улица утро",
    "th": "ส่ง เปิด วัน",
    "vi": "tên nhà",
}
# The lists lack greetings, and the endings and short phrases that are words once a script without spaces has been cut.
_MORE = {
    "de": "bitte danke hallo grüße",
    "es": "favor gracias hola saludos quiero necesito",
    "fr": "bonjour plaît cordialement veux voudrais qu j",
    "it": "buongiorno ciao saluti voglio vorrei posso",
    "nl": "alstublieft bedankt graag hallo groeten",
    "pt": "olá gostaria preciso",
    "ru": "здравствуйте привет хочу",
    "ja": "ください 下さい くださ ませ まし ません ました でし でしょう たい ほしい 欲しい どう どれ どんな "
    "いつ なぜ なん くらい ぐらい まだ もう けど たら なけれ しまい しまっ なかった いい お願い こんにちは "
    "ありがとう ござい できない ですか でしょ",
    "th": "ฉัน ผม ดิฉัน คุณ ครับ ค่ะ คะ นะ ไหม มั้ย หน่อย ช่วย กรุณา สวัสดี ขอบคุณ ต้องการ อย่างไร ยังไง ทำไม ที่ไหน เท่าไร "
    "เมื่อไร ใด ใคร ไหน สามารถ ไม่ได้ ไม่มี ๆ",
    "zh": "你好 您好 谢谢 请问 我想 我要 我的 你的 想要 需要 没有 还没 不能 不了 不到 无法 已经 一下 一直 "
    "是否 是不是 怎么样 为什么 帮我 给我 应该 现在 我們 你們 他們 這個 那個 什麼 怎麼 為什麼 沒有 無法 已經 "
    "謝謝 請問 因為 還是",
}
# These languages are written without spaces. Their words are recognised by their script, with no need of a context.
_UNSPACED = ("ja", "th", "zh")
# A Japanese word of at most this many hiragana is nearly always a particle or an ending.
_LONGEST_ENDING = 2
_HIRAGANA = re.compile("[\u3041-\u3096]+")


@cache
def of_language(language: str) -> frozenset[str]:
    """Return a language's function words. The list for English is nearsay's own, since the other has many nouns."""
    import stopwordsiso

    if language == languages.ENGLISH:
        return stop_words.ENGLISH
    listed = [*stopwordsiso.stopwords(_LIST_NAMES.get(language, language)), *_MORE.get(language, "").split()]
    return frozenset(folded(word).strip() for word in listed) - {*folded(_CONTENT.get(language, "")).split()}


@cache
def listed() -> frozenset[str]:
    """Return the function words of all the languages together."""
    import stopwordsiso

    return frozenset().union(*map(of_language, stopwordsiso.langs()))


def in_any_language(words: Iterable[str]) -> frozenset[str]:
    """Return the English function words, and those of `words` that are another language's and say nothing in English.

    So `car` and `war` are left out, though they say little in French and in German, and so are numbers.
    """
    foreign = listed().intersection(words).difference(_ENGLISH_CONTENT.split())
    return stop_words.ENGLISH | {word for word in foreign if word[:1].isalpha()}


def says_little(word: str, context: str) -> bool:
    """Whether a token is a function word where it stands. `context` is some text around it, to tell the language."""
    if is_unspaced(word):
        is_ending = len(word) <= _LONGEST_ENDING and _HIRAGANA.fullmatch(word) is not None
        return is_ending or any(word in of_language(language) for language in _UNSPACED)
    return word in listed() and word in of_language(languages.likeliest_language(context))
