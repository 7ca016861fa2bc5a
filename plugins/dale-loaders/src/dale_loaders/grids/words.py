"""The words that say what a row is. Each is only a hint, which the row's figures or its place must bear out.

The patterns are read by both Python and Polars.
"""

import re

TOTAL = (
    r"(?:grand |sub-? ?|sous-)?totals?|(?:gesamt|zwischen|end)?summe|(?:ins)?gesamt(?:ergebnis)?"
    r"|(?:sub|eind)?totaal|(?:sub)?totale|totalt|razem|итого|всего|[合小総总][計计]|총계|합계|소계"
    r"|celkem|jumlah|összesen|toplam|ukupno|yhteensä"
)
MEAN = "overall|average|avg|mean|median|durchschnitt|mittelwert|moyenne|promedio|gemiddelde|平均"
SUBTOTAL = "(?i)sub|sous|zwischen|小|소"
# Nothing but a total has one of these names.
CERTAIN = rf"{SUBTOTAL}|grand"
_START, _END = r"(?i)^[\s*=\[<>-]*", r"[\s:*=\]<>-]*$"
# Labels that nearly always mark a total, though a company may be called Total.
PLAIN = rf"{_START}(?:{TOTAL}|sum)(?: général| general| geral|: .*)?{_END}"
# Rows that restate others, and that no arithmetic can prove.
PART = r"(?i)^[\s(–-]*(?:of which|thereof|darunter|davon |waarvan|di cui|de los cuales)"
BALANCE = (
    rf"{_START}(?:(?:closing|ending|final) balance(?: as .*| on .*)?|balance (?:c/[fd]|carried forward)"
    rf"|(?:end|schluss)saldo){_END}"
)
# Labels that say so much that a row with a key of its own may still be no record.
RESTATING = rf"(?i){TOTAL}|forward|{PART}|{BALANCE}"
# Labels that may mark a total, or may be the name of a film, a person or a rating.
LOOSE = (
    rf"{_START}(?:(?:{TOTAL}|sum of)\b\S*(?: \S+){{0,6}}"
    rf"|(?:\S+ ){{1,6}}\(?(?:{TOTAL}|ergebnis|result|average|(?-i:Count))\)?|(?:carried|brought) forward"
    rf"|sum|summ?a|(?-i:All|ALL)(?: \S+s)?|altogether|balance|{MEAN}){_END}|{PART}|{BALANCE}"
)
# Each of those labels holds one of these. Plain strings are found many times faster than a pattern.
TOTAL_WORDS = (
    "ota|OTA|[sS]um|SUM|esam|ESAM|rgeb|RGEB|esult|ESULT|azem|AZEM|All|ALL|vera|VERA|[mM]e[ad]|ME[AD]"
    "| Count|orward|ORWARD|того|ТОГО|сего|СЕГО|計|计|계|ltoge|f which|hereof|arunter|avon |aarvan|i cui"
    "|s cuales|[bB]alan|BALAN|saldo|elkem|umlah|sszes|oplam|kupno|hteens"
    "|[aA]vg|AVG|urchsch|ittelw|oyenn|emiddel|平均"
)
# Labels for everything together that have no word for a total. `All Saints` is a name.
WHOLE = rf"{_START}(?:overall|altogether|all (?-i:[a-z]+s)){_END}"
# What follows `Total` in the label of a sum, and not in a name such as `Total Wine`.
SUMMED = (
    r"(?i):|\b(?:for|of|to|all|amount|asset|balance|budget|cash|charge|cost|count|credit|debit|due|equity"
    r"|expenditure|expense|fee|gross|hour|ht|income|item|liabilitie|net|order|paid|pay|payment|price|profit"
    r"|qty|quantity|revenue|sale|spen[dt]|sum|tax|time|ttc|unit|value|vat|volume|weight|year|ytd)s?\b"
)
# What more often does: a plural, a period, a unit or a word such as `received`.
OFTEN_SUMMED = r"(?i)[(0-9]|(?:[^s]s|ed|ing|ment|able|usd|eur|gbp)\b"
# Rows that are data by themselves, but belong with the totals of a table that has some.
WORKED_OUT = (
    rf"{_START}(?:(?:opening|beginning|starting|previous) balance(?: as .*| on .*)?|anfangssaldo"
    "|balance (?:b/[fd]|brought forward)"
    rf"|(?:gross|net|operating)(?: \S+)? (?:profit|income|loss|earnings)|ebit(?:da)?){_END}"
)
# What an invoice adds below its sum.
CHARGE = (
    r"(?i)\b(?:vat|tax|[ghp]st|mwst|ust|tva|iva|btw|moms|shipping|delivery|freight|postage|discount|rabatt"
    r"|tip|gratuity|deposit|paid|due|balance)\b|%"
)
STATISTIC = (
    rf"{_START}(?:{MEAN}|min(?:imum)?|max(?:imum)?|highest|lowest|count|variance|sd"
    rf"|(?:std?|standard)\.? ?(?:dev(?:iation)?\.?)?){_END}"
)
# What a report says about itself.
REMARK = (
    r"(?i)\b(?:page [0-9]|generated|exported|printed|prepared|updated|downloaded|extracted|copyright"
    r"|confidential|unaudited|provisional|figures|amounts|totals|rounding|end of|as (?:of|at))"
    r"|^[0-9,]+ (?:record|row|item|result|line|entrie)s?\b"
)

_COLUMN_WORDS = frozenset(
    """
    account address age amount author balance category city class client code colour color comment company
    cost count country currency customer date day department dept description email employee gender group
    hours id item job key label location manager month name no note number office owner person phone place
    price product project qty quantity rate ref region response revenue role salary sale score shop site
    size sku state status store supplier surname task team time title total town type unit user value
    vendor year
    """.split()  # noqa: SIM905
)


def names_column(cell: str) -> bool:
    """Whether a cell ends in a word that often names a column, as `Customer ID` does."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+|[0-9]+", cell[:60])
    last = words[-1].lower() if 0 < len(words) < 4 else ""
    return last in _COLUMN_WORDS or last.removesuffix("s") in _COLUMN_WORDS
