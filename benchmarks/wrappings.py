"""Made-up e-mails around a question: greetings, background, sign-offs, signatures, footers and quoted replies.

There are two sets with no wording in common. The rules and the constants were tuned on `DEV`, and never on `TEST`.
"""

import html
import random
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Wrappings:
    """In these, {name} and {first} are the writer's names, {agent} is who was written to, and {n} is a number.

    A quote has the earlier mail as {plain}, or as {marked} with > before each line.
    """

    names: Sequence[str]
    greetings: Sequence[str]
    openers: Sequence[str]
    background: Sequence[str]
    closers: Sequence[str]
    sign_offs: Sequence[str]
    signatures: Sequence[str]
    footers: Sequence[str]
    quotes: Sequence[str]

    def mails(self, questions: Sequence[str], seed: int, *, background: bool) -> list[str]:
        """Two in three mails quote another of the questions. With `background`, each has two sentences of that."""
        rng = random.Random(seed)
        return [self._mail(rng, question, rng.choice(questions), 2 * background) for question in questions]

    def _mail(self, rng: random.Random, question: str, earlier: str, background: int) -> str:
        def some(choices: Sequence[str], chance: float = 1, **more: str) -> str:
            return rng.choice(choices).format(**slots, **more) if rng.random() < chance else ""

        name, agent = rng.sample(self.names, 2)
        slots = {"name": name, "first": name.split()[0], "agent": agent, "n": str(rng.randrange(1_000, 9_999))}
        body = [each.format(**slots) for each in rng.sample(self.background, background)]
        question = question.strip()
        body.insert(rng.randint(0, len(body)), question if question[-1] in ".?!" or not body else f"{question}.")
        paragraphs = [some(self.openers, 0.3), rng.choice([" ", " ", "\n\n"]).join(body), some(self.closers, 0.4)]
        ending = [f"{some(self.sign_offs, 0.9)}\n{some(self.signatures)}".strip(), some(self.footers, 0.4)]
        if rng.random() < 0.3:
            paragraphs = ["\n".join(textwrap.fill(line, 72) for line in each.split("\n")) for each in paragraphs]
        own = "\n\n".join(filter(None, [some(self.greetings, 0.9), *paragraphs, *ending]))
        plain = f"Hello {slots['first']},\n\nYou asked us: {earlier.strip()}\nWe are looking into it.\n\n{agent}"
        if rng.random() < 0.1:
            quoted = f"<blockquote>{html.escape(plain)}</blockquote>" * (rng.random() < 2 / 3)
            return f"<div>{html.escape(own)}</div>{quoted}".replace("\n", "<br>")
        quoted = some(self.quotes, 2 / 3, plain=plain, marked=textwrap.indent(plain, "> ", lambda _: True))
        return f"{own}\n\n{quoted}".strip().replace("\n", rng.choice(["\n", "\n", "\r\n"]))


DEV = Wrappings(
    names=["Anna Berg", "Tom O'Neill", "Priya Nair", "Luis Ortega", "Mei Chen", "Jo Adams-Reid", "Émile Roy"],
    greetings=["Hi team,", "Hello,", "Dear Sir or Madam,", "Good morning", "Hey there!", "Dear {agent},", "hi support"],
    openers=["I hope you are well.", "Sorry to bother you.", "I have a quick question.", "Thanks for your reply."],
    background=[
        "I have been a customer for about {n} days.",
        "We were visiting my sister in Leeds last weekend.",
        "I tried calling earlier but the line was busy.",
        "My husband suggested that I write to you.",
        "I work night shifts, so mornings are difficult for me.",
        "This is the first time that I have had to contact you.",
        "I had a look at your help pages and could not find anything.",
        "It has been a very stressful week at home.",
        "My reference number is {n}.",
        "I am usually very happy with your service.",
        "We have just moved house and everything is in boxes.",
        "I am not very good with technology, I'm afraid.",
    ],
    closers=["Thanks in advance for your help.", "I look forward to hearing from you.", "Please let me know."],
    sign_offs=["Kind regards,", "Thanks,", "Best,", "Cheers", "Yours sincerely,", "Many thanks", "Best wishes,"],
    signatures=[
        "{first}",
        "{name}",
        "{name}\nBilling Department\nNorthwind Ltd\nTel: +44 20 7946 {n}",
        "-- \n{name} | Head of Payments | Contoso\nwww.example.com",
        "{first}\n\nSent from my iPhone",
    ],
    footers=[
        "This e-mail and any attachments are confidential and meant only for the addressee. If you have received it "
        "in error, please delete it and tell the sender.",
        "Please consider the environment before printing this message.",
        "Northwind Ltd is registered in England and Wales, number {n}. Registered office: 1 High Street, London.",
    ],
    quotes=[
        "On Mon, 3 Mar 2025 at 10:14, {agent} <help@example.com> wrote:\n{marked}",
        "-----Original Message-----\nFrom: {agent}\nSent: Monday, March 3, 2025 10:14 AM\nSubject: RE: {n}\n\n{plain}",
        "________________________________\nFrom: {agent} <help@example.com>\n"
        "Sent: 03 March 2025\nTo: {name}\n\n{plain}",
        "{marked}",
    ],
)

TEST = Wrappings(
    names=["Karen Walsh", "Dmitri Volkov", "Aisha Bello", "Sean McBride", "Yuki Tanaka", "Pieter van Dijk", "Zoë Hart"],
    greetings=[
        *("Hiya,", "Dear Customer Care Team,", "To whom it may concern:", "Morning all,", "Hello {agent}"),
        *("Good afternoon,", "Greetings,", "Hi folks -"),
    ],
    openers=[
        *("Hope your week is going well!", "Apologies for the slow response.", "I wonder if you could help me."),
        *("Just following up on my last email.", "Happy Friday!"),
    ],
    background=[
        "I joined back in 2019 after a colleague recommended you.",
        "My daughter normally deals with these things but she is away at university.",
        "I spent twenty minutes on hold yesterday before giving up.",
        "I'm writing this from the train, so excuse any typos.",
        "We run a small bakery and this is our busiest season.",
        "Your chat assistant told me to send an email instead.",
        "I only got home from hospital on Tuesday.",
        "A friend of mine had something similar a while ago.",
        "In case it matters, my customer number is {n}.",
        "I already asked on your forum but nobody answered.",
        "Things have been hectic since the baby arrived.",
        "I would rather not have to come back to this again.",
    ],
    closers=[
        *("Any help would be much appreciated.", "Could you get back to me today?", "Have a lovely weekend."),
        "Feel free to call me if you need more details.",
    ],
    sign_offs=["Warm regards,", "Thank you,", "All the best,", "Rgds", "Respectfully,", "Thanks so much!", "Ta,"],
    signatures=[
        "- {first}",
        "{name}, PhD",
        "{name}\nAccounts Payable & Refunds\nFabrikam Inc.\nM: 555-{n} | E: office@example.org",
        "{name}\nSenior Travel Consultant\nBook your next flight with us!",
        "{first}\n\nGet Outlook for Android",
        "{name} (she/her)\nCard Services, Woodgrove",
    ],
    footers=[
        "CONFIDENTIALITY NOTICE: The contents of this transmission are privileged. Any unauthorised review, use or "
        "disclosure is prohibited.",
        "Fabrikam will never ask you to change payment details by email. Always verify a transfer by phone.",
        "Scanned for viruses by the Woodgrove mail gateway.",
        "My working hours may not be yours. Please do not feel that you must reply outside them.",
    ],
    quotes=[
        "On Tuesday, April 8, 2025 at 4:02 PM {agent} <\ncare@example.org> wrote:\n\n{marked}",
        "> On 8 Apr 2025, at 16:02, {agent} <care@example.org> wrote:\n> \n{marked}",
        "From: {agent} <care@example.org>\nDate: Tuesday, 8 April 2025 at 16:02\n"
        "To: {name}\nSubject: Re: help\n\n{plain}",
        "Am 08.04.25 um 16:02 schrieb {agent}:\n{marked}",
        "---- On Tue, 08 Apr 2025 16:02:11 +0100 {agent} wrote ----\n\n{plain}",
        "##- Please type your reply above this line -##\n\n{plain}",
    ],
)
