"""Made-up, model-labelled texts for the guards. Each `{a|b}` gives one text for each alternative."""

import re

BED = "Pawlo orthopaedic memory foam dog bed with removable washable cover, waterproof liner and non-slip base"
JACKET = (
    "I ordered a {} winter jacket from your shop last week and the courier left the parcel outside in the rain."
    " The box was completely soaked and the jacket inside has large stains on both sleeves."
    " I would like you to send a replacement to my office in {}."
)

VARIANTS = [
    "Pawlo memory foam dog bed, {Small|Medium|Large|Extra Large|XXL}",
    BED + ", {Small, Grey|Large, Blue|Small, Blue|X-Large, Blue|Large, Dark Blue}",
    BED + ", {teal|crimson|charcoal|ivory|burgundy}",
    BED + ", size {S|M|L|XL|XS}",
    "{Oak|Walnut|Pine|Bamboo} dining table with extending leaf and tapered legs for kitchen or living room",
    "Oak dining table with extending leaf and {oak|steel} legs for kitchen or living room",
    "Nutra whey protein powder with added vitamins, low sugar, {Vanilla|Chocolate|Strawberry|Unflavoured}",
    "Brakko ceramic brake pads for Ford Focus estate, {front left|front right|rear left|rear right}",
    "Norda waterproof breathable hiking jacket with hood for {men|women|boys|girls}",
    "Clear silicone shockproof case with camera guard for iPhone 15 {|Pro|Pro Max|Plus}",
    "Egyptian cotton fitted sheet with deep pockets, {single|double|king|queen}",
    "Medra vitamin tablets 25 {mg|mcg|g|IU}",
    "Heavy duty braided steel garden hose with brass fittings, 10 {m|ft|in|yards}",
    "Fibre broadband plan with unlimited data at 100 {Mbps|Kbps|Gbps}",
    "Pine shelf board sanded and oiled {12\"|12'} long",
    "Your subscription will be renewed automatically in 3 {days|weeks|months|hours}",
    "The meeting with the design team has moved to 9 {am|pm}",
    "Medra vitamin {C|D|E|A} chewable tablets for adults",
    "Please send the signed contract and the invoice to {John|Joan|Maria|Mario|Will}",
    "What are the opening hours of your branch in {Leeds|Bristol|New York|Austria|Australia|the US|the UK}",
    "How can I turn {on|off} email notifications",
    "{How can I turn on email notifications on my phone|How do I turn email notifications off on my phone}",
    "How do I {increase|decrease} the daily spending limit on my card",
    "How do I {open|close} a joint savings account online",
    "I cannot {log in|log out} of the mobile banking app",
    "The {upload|download} of large video files is very slow",
    "Block all {inbound|outbound} traffic on the office firewall",
    "How do I {add|remove} a second card holder on my account",
    "Can I {buy|sell} shares through the mobile app",
    "My card payment at the supermarket was {accepted|declined}",
    "I was charged a fee {before|after} the transfer was completed",
    "The new dashboard and the export feature {👍|👎}",
    "Nightly backup of the customer database {✅|❌}",
    JACKET.format("{blue|red}", "Leeds"),
    JACKET.format("blue", "{Leeds|Bristol}"),
    "Pawlo Hundebett aus Memory-Schaum mit waschbarem Bezug, {klein|groß|hellblau|dunkelblau|rot}",
    "Wie kann ich die E-Mail-Benachrichtigungen {einschalten|ausschalten}",
    "Wie kann ich mich vom Newsletter {anmelden|abmelden}",
    "Schalte das Licht im Wohnzimmer {an|aus}",
    "Lit pour chien en mousse à mémoire de forme, housse lavable, {rouge|bleu|petit|grand}",
    "Espejo retrovisor eléctrico para Seat Ibiza, lado {izquierdo|derecho}",
    "Как {включить|выключить} уведомления по электронной почте",
    "如何{打开|关闭}电子邮件通知",
    "记忆棉狗床可拆洗防水{红色|蓝色}",
    "メール通知を{オン|オフ}にする方法を教えてください",
]
SWAPPED = [
    "Train tickets {from Leeds to Bristol|from Bristol to Leeds}",
    "Train tickets {from Leeds to Bristol|to Leeds from Bristol}",
    "Cheap flights {New York to Los Angeles|Los Angeles to New York}",
    "Move money from my {savings account to my current|current account to my savings} account",
    "Gold plated {HDMI to VGA|VGA to HDMI} adapter cable",
    "{Alice owes Bob|Bob owes Alice} for the concert tickets",
    "{Alice paid Bob|Alice was paid by Bob} for the concert tickets",
    "{Black shirt with white|White shirt with black} buttons",
    "Flight {London-Paris|Paris-London} economy class",
    "Night bus {Leeds → Bristol|Bristol → Leeds}",
    "Copy the files from {server A to server B|server B to server A}",
    "Zugtickets von {Berlin nach Hamburg|Hamburg nach Berlin}",
    "Billets de train de {Paris à Lyon|Lyon à Paris}",
    "Билеты на поезд из {Москвы в Казань|Казани в Москву}",
    "从{北京到上海|上海到北京}的火车票",
]
REWORDINGS = [
    "How {can|do} I turn on email notifications{|, please}",
    "How can I {turn on email notifications|turn email notifications on}",
    "I {want|need|would like} to cancel my subscription",
    "There is a {big|large} stain on the sleeve of the jacket",
    "I {bought|purchased} a jacket and the zip is broken",
    "The exchange rate on my card payment is {wrong|incorrect}",
    "I forgot the {password|pasword} for my online account",
    "My card {payment was|payments were|payment is} declined at the supermarket",
    "I cannot {log in|login} to the mobile banking app",
    "I forgot the {password|passwrod} for my online account",
    "I forgot the {password|pass word} for my online account",
    "Wie kann ich meine {Kreditkarte|Kreditkrate} sperren",
    "{Hi Anna, my|Hello Bob, my|My} parcel has still not arrived",
    BED + ", {Small, Grey|Grey, Small|small - gray}",
    BED + ", {X-Large|Extra Large}",
    "Medra vitamin tablets {25 mg|25 milligrams}",
    "Train tickets {from Leeds to Bristol|to Bristol from Leeds|Leeds to Bristol}",
    "Stainless steel {salt and pepper|pepper and salt} grinders",
    "{The bank declined my transfer|My transfer was declined by the bank}",
    "Change the {colour|color} of the dashboard theme",
    JACKET.format("blue", "Leeds").replace("ordered", "{ordered|bought}").replace("completely", "{completely|totally}"),
    "Wie kann ich {meine|die} {Kreditkarte|Kreditkarten} sperren{| bitte}",
    "{Ich habe mein Passwort|Mein Passwort habe ich} vergessen",
    "Comment bloquer {ma|la} carte bancaire",
    "Как заблокировать {мою банковскую карту|банковскую карту|банковские карты}",
]


def texts_of(case):
    """Where a case has several braces, the nth text takes the nth alternative of each, or its last."""
    parts = [part.split("|") for part in re.split("[{}]", case)]
    return ["".join(part[min(n, len(part) - 1)] for part in parts) for n in range(max(map(len, parts)))]
