"""Texts made of the pieces that the analyses have rules for."""

from hypothesis import strategies as st

PIECES = [
    *"aInNtJC19 .,'<=>-_/+#:%)($&;\"\n’\u0338\u0307\u030c\u0301\u00ad\u00a0é中１ßΣ😀™½–−٣ø\u064eم",
    *("gb", "k.l", "我的包裹", "カード", "ｶﾞ", "届かない", "気", "พัสดุ", "น้ำ", "\u0e33", "\u3099"),
    *("abcdefgh", "day", "x" * 63, "<p>", "</b>", "<b", " a=", "<Br>", "<!--", "-->", "<style>", "</STYLE>", "/>"),
    *("&amp;", "&eacute;", "&#39;", "&#x2d;", "&#150;", "&no;"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=30).map("".join)
