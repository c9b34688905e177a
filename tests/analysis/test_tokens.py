"""Text to tokens, in each analysis, with no server."""

import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from awkward import TEXTS
from nearsay.analysis.analyser import Analyser


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hasn’t John's card come?", "hasn't john s card come"),
        ("Cafe\u0301 CAFÉ", "café café"),
        ("İstanbul ΟΔΟΣ οδος", "istanbul οδοσ οδοσ"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("我的卡abc", "我 的 卡 abc"),
        ("ok👍🏽❤️", "ok 👍 ❤"),
        ("£1,000.50, or 3. 5", "1,000.50 or 3 5"),
        ("co\u00adoperate snake_case", "cooperate snake case"),
        ("LX-M4720 C++ -50 <p>", "lx m4720 c 50 p"),
        ("a" * 70, "a" * 64 + " aaaaaa"),
    ],
)
def test_the_first_analysis_is_as_it_was_released(text, expected):
    assert Analyser(1).tokens(text) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("LX-M4720DW, lx\u2011m4720dw INV-EU-12-AB", "lxm4720dw lxm4720dw inveu12ab"),
        ("10/100 2024-01-02 10:30 1½ .5", "10/100 2024-01-02 10:30 1 1/2 0.5"),
        ("-50 (−5) –7 -$40, but 5 - 3, 5%-10% and 2--3", "-50 -5 -7 -40 but 5 3 5 10 and 2 3"),
        (
            "well-known and/or 10-year-old order-1234 x.org/orders/77",
            "well known and or 10 year old order 1234 x org orders 77",
        ),
        ("C, C#, C/C++ c++17 S21+ order#12 salt+pepper +49", "c c# c c++ c++ 17 s21+ order 12 salt pepper 49"),
        ("Zentro™ Acme®blender ©2024", "zentro acme blender 2024"),
        ("Crème BRÛLÉE Straße Łódź cœur Việt", "creme brulee strasse lodz coeur viet"),
        ("مُحَمَّد שָׁלוֹם ١٢٣", "محمد שלום 123"),
        ("йод ёж हिन्दी がか أمل 한국", "йод ёж हिन्दी がか أمل 한국"),
        ('<DIV><p style="a>b">My&nbsp;par<b>cel</b><br/>didn&#39;t</p><o:p></o:p>', "my parcel didn't"),
        ("<!DOCTYPE html><!-- a <b> --><style>p {top: 0}</style><script>x < 1</script>late", "late"),
        ("cr&egrave;me &amp;nbsp; don&#146;t &#x41; &#0; R&D; AT&T", "creme don't a r d at t"),
        ("a < b, x<b and c>d List<String> Set<Table> <joe@x.org>", "a b x b and c d list string set table joe x org"),
        ("List&lt;int&gt; what <script> does", "list int what script does"),
    ],
)
def test_the_second_analysis_reads_real_text(text, expected):
    assert Analyser(2).tokens(text) == expected.split()
    assert Analyser(2).tokens(unicodedata.normalize("NFD", text)) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("32GB 32 gb 32-GB 1.5L, 500ml 64ГБ 10:30pm", "32 gb 32 gb 32 gb 1.5 l 500 ml 64 гб 10:30 pm"),
        ("LX-M4720W 4720dw 3D 1080p S21+", "lxm4720w 4720dw 3d 1080p s21+"),
        ("K.L.P. KLP (U.S.A) 7 p.m. т.е. x.org it's.I J. K.", "klp klp usa 7 pm те x org it s i j k"),
        ("ยังไม่ได้รับพัสดุเลยครับ น้ำ", "ยัง ไม่ ได้ รับ พัสดุ เลย ครับ น้ำ"),
        ("クレジットカードの返金をお願いします ｶｰﾄﾞ", "クレジット カード の 返金 を お願い し ます カード"),
        ("我想申请退款，iPhone手机64GB版👍", "我 想 申请 退款 iphone 手机 64 gb 版 👍"),
        ("我的包裹還沒有到", "我 的 包裹 還 沒有 到"),
    ],
)
def test_the_third_analysis_reads_units_initials_and_scripts_without_spaces(text, expected):
    assert Analyser(3).tokens(text) == expected.split()
    assert Analyser(3).tokens(unicodedata.normalize("NFD", text)) == expected.split()


@given(st.text("abcXYZ nt'.,!?-/()\"\n", max_size=40))
def test_plain_words_are_the_same_in_both(text):
    assert Analyser(2).tokens(text) == Analyser(1).tokens(text)


@pytest.mark.parametrize("version", [1, 2, 3])
@given(texts=st.lists(TEXTS, max_size=6))
@example(texts=["I\u0307 J\u030c a<\u0338b DON'T DON’T 3.5, 1,000. 1.\u00ad5 １.", "", "!!!", "x" * 200])
@example(texts=[" ".join(f"w{n}" for n in range(5000))])
def test_tokens_in_bulk_are_the_tokens_of_each_text(version, texts):
    analyser, texts = Analyser(version), [*texts, *[""] * 200]
    forms, bags = analyser.words(texts)
    assert len(set(forms)) == len(forms)
    assert [forms[word] for word in bags.words] == [token for text in texts for token in analyser.tokens(text)]
    assert bags.lengths.tolist() == [len(analyser.tokens(text)) for text in texts]


@pytest.mark.parametrize("version", [1, 2, 3])
@given(text=TEXTS)
def test_written_stretches_join_up_to_the_text(version, text):
    assert "".join(Analyser(version).written(text)) == text


def test_written_words_leave_markup_out_and_codes_whole():
    written = Analyser(2).written('<p class="late">Cr&egrave;me&nbsp;LX-M47, C++ well-known</p>')
    assert written[1::2] == ["Cr&egrave;me", "LX-M47", "C++", "well", "known"]


def test_written_words_of_scripts_without_spaces_are_those_of_the_analysis():
    written = Analyser(3).written("K.L.P.の新しいｸﾚｼﾞｯﾄｶｰﾄﾞ 32GB, ขอน้ำดื่มหน่อยabc")[1::2]
    assert written == ["K.L.P.", "の", "新しい", "ｸﾚｼﾞｯﾄ", "ｶｰﾄﾞ", "32GB", "ขอ", "น้ำดื่ม", "หน่อย", "abc"]
