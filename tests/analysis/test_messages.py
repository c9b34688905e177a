"""Finding an e-mail's message, and learning a corpus's boilerplate."""

import random
import time

import pytest

import mails
from nearsay.analysis.boilerplate import Reader, learned
from nearsay.analysis.mail import Message, message_of

FOOTER = "Northwind never asks for your payment details by mail so always check a request with our billing desk"
WORDS = ["parcel", "card", "refund", "invoice", "password", "late", "broken", "lost", "twice", "wrong", "new", "old"]


@pytest.mark.parametrize(("mail", "message"), mails.CASES)
def test_the_message_is_read_without_its_wrapping(mail, message):
    assert message_of(mail) == Message(message, is_cut=True)


@pytest.mark.parametrize("text", mails.WHOLE)
def test_a_text_with_no_wrapping_is_left_as_it_is(text):
    assert message_of(text) == Message(text)


@pytest.mark.parametrize("unit", ["On 1 ", "\n", "> ", "Hi Aa ", "Aa Bb\n", "<div ", "-", "This email ", "Thanks, Aa "])
def test_the_longest_text_takes_no_quadratic_time(unit):
    started = time.process_time()
    message_of("\n" + unit * (100_000 // len(unit)))
    assert time.process_time() - started < 5


def requests(count):
    rng = random.Random(0)
    return [" ".join(rng.sample(WORDS, 4)) for _ in range(count)]


def reader(texts, labels=None):
    return Reader(learned([*map(message_of, texts)], labels or [[]] * len(texts)))


def test_a_footer_is_learned_even_if_it_runs_on_from_the_message_and_has_a_number_in_it():
    read = reader([f"{text} {FOOTER} ref {n}" if n % 3 else text for n, text in enumerate(requests(60))])
    assert read(f"who won the match {FOOTER.upper()} ref 77").text == "who won the match"
    assert read(FOOTER) == Message(FOOTER)


def test_a_stock_sentence_is_learned_but_not_a_request_that_many_people_make():
    texts, stock = requests(300), "Submitted on the web form."
    alone, on_one_subject, with_one_label = "I cannot log in.", "Damaged goods.", "Close it."
    texts = [
        *(f"{text}. {stock}" for text in texts[:100]),
        *(f"{alone} {text}" for text in texts[100:108]),
        *(alone, f"{alone} {stock}"),
        *(f"{on_one_subject} crushed {text}" for text in texts[110:200]),
        *(f"{with_one_label} {text}" for text in texts[200:]),
    ]
    labels = [["account" if with_one_label in text else "other"] for text in texts]
    assert reader(texts, labels).boilerplate == {"submitted on the web form ."}


def test_a_long_request_that_is_all_of_its_messages_is_no_footer():
    alert = "The nightly backup failed because the disk that holds the archive is full"
    assert not reader([*requests(40), *(f"{alert} {word}" for word in WORDS)]).boilerplate
