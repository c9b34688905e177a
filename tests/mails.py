"""Made-up e-mails, each with the message that should be read from it."""

ASKED = "I cannot log in."
OLD = "Your refund of the invoice payment was sent."
LEGAL = "This email and its attachments are confidential. If you received it in error, delete it."

CASES = [
    (f"Hi team,\n\n{ASKED}\n\nKind regards,\nAnna Berg", ASKED),
    (f"Hi team, {ASKED} Kind regards, Anna Berg", ASKED),
    (f"Dear Mr. Smith,\r\n{ASKED}\r\nThanks\r\nJo\r\nBilling Department", ASKED),
    (f"hi john,\n{ASKED}\nthanks,\nsam", ASKED),
    (f"HELLO\n{ASKED}\nBEST REGARDS\nJO", ASKED),
    (f"{ASKED}\n\nAnna Berg\nBilling Department\nNorthwind Ltd", ASKED),
    (f"{ASKED}\n-- \nBilling, invoices and refunds", ASKED),
    (f"{ASKED}\n\nSent from my iPhone", ASKED),
    (f"{ASKED} {LEGAL}", ASKED),
    (f"CAUTION: This email originated from outside the company.\n{ASKED}", ASKED),
    (f"Hello,\nI hope you are well. {ASKED} Any help would be appreciated!", ASKED),
    (f"Guten Tag,\n{ASKED}\nMit freundlichen Grüßen\nJörg", ASKED),
    # Gmail, Apple Mail, Outlook, Thunderbird, Zendesk, and some of their other languages.
    (f"{ASKED}\n\nOn Mon, Mar 3, 2025 at 9:14 AM Help <\nhelp@example.com> wrote:\n\n> {OLD}", ASKED),
    (f"{ASKED}\n\n> On 3 Mar 2025, at 09:14, Help <help@example.com> wrote:\n>\n> {OLD}", ASKED),
    (f"{ASKED}\n\nOn Monday, Help wrote:\n{OLD}", ASKED),
    (f"{ASKED} On Mon, 3 Mar 2025, Help wrote: > {OLD}", ASKED),
    (f"{ASKED}\n\n-----Original Message-----\nFrom: Help\nSent: Monday\n\n{OLD}", ASKED),
    (f"{ASKED}\n________________________________\nFrom: Help\nSent: 3 March\nSubject: Refund\n\n{OLD}", ASKED),
    (f"{ASKED}\n\nVon: Help\nGesendet: Montag\n\n{OLD}", ASKED),
    (f"{ASKED}\n\nLe 3 mars 2025 à 09:14, Help a écrit :\n{OLD}", ASKED),
    (f"{ASKED}\n##- Please type your reply above this line -##\n{OLD}", ASKED),
    (f"Help wrote:\n> {OLD}\n\n{ASKED}", ASKED),
    (f'<div>Hi,<br>{ASKED}</div><div class="gmail_quote">{OLD}</div>', ASKED),
    (f"<p>{ASKED}</p><p>Thanks,<br>Jo</p><blockquote>{OLD}</blockquote>", ASKED),
    # A mail that says nothing itself stands for the one that it passes on.
    (f"FYI\n\n---------- Forwarded message ---------\nFrom: Jo\nDate: 3 March\nTo: Help\n\nHi,\n{ASKED}", ASKED),
    (f"Any update?\n\nOn 3/3/25 09:14, Jo wrote:\n> {ASKED}\n> Regards", ASKED),
    (f"From: jo@example.com\nTo: help@example.com\nSubject: RE: Locked out\n\n{ASKED}", f"Locked out\n{ASKED}"),
    ("Hi,\nThe card came.\nThanks!\nBut its PIN is wrong.", "The card came.\nBut its PIN is wrong."),
    ("Hi,\nI need help with my email.\nJo", "I need help with my email."),
    ("Hi,\nmy parcel was left\nin the rain", "my parcel was left in the rain"),
]
# These have no wrapping, or nothing else.
WHOLE = [
    "",
    "Thanks!",
    "Hello",
    "Hi my card is lost, what now?",
    "Thanks to your app I was charged twice",
    "With regards to my refund, where is it?",
    "On 3 March I wrote a cheque. It bounced.",
    "The balance is > 100 but the payment failed",
    "Best way to pay abroad?",
    "I ordered these:\n\nBlue Shirt\nRed Hat",
    "Wrong size\n\nBlue Shirt",
    "My flight:\nFrom: London\nTo: Paris\nIt was cancelled.",
    "I sent from my phone a payment that never came",
    "Is this message from you? It asks for confidential details.",
]
