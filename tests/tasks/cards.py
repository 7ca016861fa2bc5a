"""Card payments, and fee rules with wildcards."""

import json

from tasks.steps import add, aggregate, check, either, every, fn, join, measure, order, step, value, where
from tasks.task import Task
from tasks.writing import COUNTRIES, day, gappy, money, tied, write

MERCHANTS = {"Bakery": "R", "Garage": "D", "Hostel": "H"}


def payments(random, size, folder):
    rows = (
        (
            n,
            random.choice(list(MERCHANTS)),
            day(random, "2025-02-20", 50),
            country,
            money(random, 1, 400),
            str(not random.randrange(6)).lower(),
        )
        for n, country in enumerate(tied(random, size, COUNTRIES))
    )
    write(folder / "payments.csv", "payment merchant day issuing_country amount fraud", rows)


def fees(random, size, folder, volume=10_000):
    """Rules in which a null or an empty list means any. `volume` is a merchant's usual month."""

    def rule(number):
        floor = random.randrange(volume * 3 // 2)
        return {
            "rule": number,
            "scheme": random.choice(["Aurora", "Borealis", "Comet"]),
            "is_credit": random.choice([True, False, None]),
            "account_types": random.sample("RDHF", random.randrange(3)),
            "indicators": random.sample("ABCD", random.randrange(3)),
            "min_volume": gappy(random, floor, 2),
            "max_volume": gappy(random, floor + random.randrange(volume), 2),
            "max_fraud_share": gappy(random, random.randrange(5, 40) / 100, 2),
            "fixed": random.randrange(15) / 100,
            "basis_points": random.randrange(10, 99),
        }

    (folder / "fees.json").write_text(json.dumps([rule(number) for number in range(size)]))


def payments_and_fees(random, size, folder):
    payments(random, size, folder)
    fees(random, min(size, 1000), folder, volume=40 * size)
    write(folder / "merchants.csv", "merchant account_type", MERCHANTS.items())


def allows(field, wanted):
    return either(check(fn("length", field), "==", 0), check(field, "contains", wanted))


def unless_null(field, op, other):
    return either(check(field, "is_null"), check(field, op, other))


FRAUD = {
    "volume": measure("sum", "amount"),
    "lost": measure("sum", "amount", where=check("fraud", "==", True)),
}
SHARE = fn("divide", fn("coalesce", "lost", 0), "volume")

TASKS = [
    Task(
        name="top_issuer",
        files=payments,
        question="Which issuing_country has the most payments? Give it, and the number as payment_count. A "
        "tie goes to the first in the alphabet.",
        steps=[
            aggregate("payments", "counted", ["issuing_country"], payment_count=measure("count")),
            step("top_k", "counted", "top", k=1, keys=order("-payment_count", "issuing_country")),
        ],
        reference="""select issuing_country, count(*) payment_count
            from payments group by all order by 2 desc, 1 limit 1""",
    ),
    Task(
        name="fraud_share",
        files=payments,
        question="In which issuing_country is fraud the largest share of the total amount? Give it, and the "
        "share, from 0 to 1, as fraud_share. A tie goes to the first in the alphabet.",
        steps=[
            aggregate("payments", "totals", ["issuing_country"], **FRAUD),
            add("totals", "shares", fraud_share=SHARE),
            step("top_k", "shares", "worst", k=1, keys=order("-fraud_share", "issuing_country")),
        ],
        reference="""select issuing_country, sum(amount * fraud::int) / sum(amount) fraud_share
            from payments group by all order by 2 desc, 1 limit 1""",
    ),
    Task(
        name="average_fee",
        files=fees,
        question="A rule charges fixed + basis_points * amount / 10000. Over the rules of the scheme Aurora "
        "whose is_credit is true or null, give the mean charge on an amount of 10 as average_fee.",
        steps=[
            where("fees", "credit", check("scheme", "==", "Aurora"), check("is_credit", "!=", False)),
            add("credit", "charged", fee=fn("add", "fixed", fn("divide", "basis_points", 1000))),
            aggregate("charged", "mean", average_fee=measure("mean", "fee")),
        ],
        reference="""select avg(fixed + basis_points * 10 / 10000) average_fee from fees
            where scheme = 'Aurora' and coalesce(is_credit, true)""",
    ),
    Task(
        name="rules_for_account",
        files=fees,
        question="Which fee rules apply to account type R with indicator B? An empty list allows any value. "
        "Give each one's rule.",
        steps=[where("fees", "applying", allows("account_types", "R"), allows("indicators", "B"))],
        reference="""select rule from fees
            where (account_types = [] or 'R' in account_types) and (indicators = [] or 'B' in indicators)""",
    ),
    Task(
        name="rules_for_merchant",
        files=payments_and_fees,
        question="Which fee rules applied to the merchant Garage in March 2025? Its account_type must be "
        "among account_types, its total amount that month from min_volume to max_volume, and the fraudulent "
        "share of that amount at most max_fraud_share. A null or an empty list allows anything. Give each "
        "one's rule.",
        steps=[
            where(
                "payments",
                "march",
                check("merchant", "==", "Garage"),
                check("day", ">=", "2025-03-01"),
                check("day", "<", "2025-04-01"),
            ),
            aggregate("march", "month", ["merchant"], **FRAUD),
            join("month", "merchants", "profile", ["merchant"]),
            join(
                "fees",
                "profile",
                "applying",
                how="semi",
                where=every(
                    allows("account_types", value("account_type")),
                    unless_null("min_volume", "<=", value("volume")),
                    unless_null("max_volume", ">=", value("volume")),
                    unless_null("max_fraud_share", ">=", SHARE),
                ),
            ),
        ],
        reference="""select rule from fees, merchants, (
                select sum(amount) volume, sum(amount * fraud::int) / sum(amount) fraud_share from payments
                where merchant = 'Garage' and strftime(day, '%Y-%m') = '2025-03')
            where merchant = 'Garage' and (account_types = [] or account_type in account_types)
                and volume between coalesce(min_volume, 0) and coalesce(max_volume, volume)
                and fraud_share <= coalesce(max_fraud_share, 1)""",
    ),
]
