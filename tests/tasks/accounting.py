"""Reconciling, converting, ageing and matching names."""

from datetime import date, timedelta
from string import ascii_lowercase

from tasks.steps import add, aggregate, case, check, fn, join, measure, order, step, text, value, where
from tasks.task import Task
from tasks.writing import day, gappy, money, shuffled, write

AS_OF = "2025-06-30"


def books(random, size, folder):
    """Amounts repeat, so that lines compete for a partner."""
    bank = [
        (random.randrange(size // 3 + 1) * 25 / 100 + 5, day(random, "2025-01-01", 30)) for _ in range(size)
    ]
    ledger = [
        (amount, paid + timedelta(random.randrange(-8, 9))) for amount, paid in bank if random.randrange(8)
    ]
    write(folder / "bank.csv", "bank_line amount paid", ((n, *line) for n, line in enumerate(bank)))
    numbered = ((n, *line) for n, line in enumerate(shuffled(random, ledger)))
    write(folder / "ledger.csv", "ledger_line amount booked", numbered)


def paired_lines(db):
    """In date order, each bank line takes the earliest that it can. That makes the most pairs."""
    bank = db.sql("select amount, paid from bank order by paid").fetchall()
    ledger = db.sql("select amount, booked from ledger order by booked").fetchall()
    free, pairs = {}, 0
    for amount, booked in ledger:
        free.setdefault(amount, []).append(booked)
    for amount, paid in bank:
        if near := [booked for booked in free.get(amount, []) if abs((paid - booked).days) < 6]:
            free[amount].remove(near[0])
            pairs += 1
    counts = {"matched": pairs, "left_only": len(bank) - pairs, "right_only": len(ledger) - pairs}
    return [{"status": status, "lines": lines} for status, lines in counts.items() if lines]


def expenses(random, size, folder):
    worth, offices = {"USD": 0.9, "GBP": 1.2, "JPY": 0.006}, ["Lyon", "Leeds", "Osaka", "Tulsa"]
    rows = (
        (
            n,
            random.choice(offices),
            day(random, "2025-01-01", 365),
            random.choice(list(worth)),
            money(random, 5, 900),
        )
        for n in range(size)
    )
    write(folder / "expenses.xlsx", "expense office paid currency amount", rows)
    days = [date(2024, 12, 30) + timedelta(n) for n in range(380) if n % 7 < 5]
    rates = (
        (today, name, round(rate * random.uniform(0.9, 1.1), 6))
        for today in days
        for name, rate in worth.items()
    )
    write(folder / "rates.csv", "day currency euros", shuffled(random, rates))


def receivables(random, size, folder):
    def invoice(number):
        amount, late = (
            money(random, 50, 5000),
            random.choice([0, 1, 30, 31, 60, 61, random.randrange(-40, 200)]),
        )
        paid = gappy(random, random.choice([amount, round(amount / 3, 2)]), 2)
        return (
            number,
            f"Client {random.randrange(size // 10 + 1)}",
            date.fromisoformat(AS_OF) - timedelta(late),
            amount,
            paid,
        )

    write(folder / "receivables.xlsx", "invoice customer due amount paid", map(invoice, range(size)))


def trades(random, size, folder):
    held, rows = {}, []
    for number in range(size):
        symbol, quantity = f"S{random.randrange(size // 25 + 1)}", random.randrange(1, 8)
        selling = held.get(symbol, 0) >= quantity and random.randrange(2)
        held[symbol] = held.get(symbol, 0) + (-quantity if selling else quantity)
        rows.append((number, symbol, "sell" if selling else "buy", quantity, random.randrange(40, 400) / 4))
    write(folder / "trades.csv", "trade symbol side quantity price", shuffled(random, rows))


def companies(random, size, folder):
    """Registered names are far apart and typed ones are one slip away, so every measure agrees."""

    def word():
        return "".join(random.choices(ascii_lowercase, k=random.randrange(6, 10))).title()

    def mistyped(name):
        place = random.randrange(len(name))
        slipped = name[:place] + random.choice(["", "e", name[place] * 2]) + name[place + 1 :]
        return random.choice([str, str.upper, str.lower])(slipped)

    names = [f"{word()} {word()} {random.choice(['Ltd', 'Inc'])}" for _ in range(40)]
    write(folder / "register.csv", "company_id registered_name", enumerate(names))
    write(
        folder / "suppliers.csv",
        "supplier typed_name",
        ((n, mistyped(random.choice(names))) for n in range(size)),
    )


def side(name):
    return check("side", "==", name)


BANDS = [
    (check("days_late", "<=", last), text(band))
    for last, band in ((0, "current"), (30, "1-30"), (60, "31-60"))
]

TASKS = [
    Task(
        name="bank_reconciliation",
        files=books,
        question="Pair bank and ledger lines that have the same amount and dates under 6 days apart, each "
        "line at most once, making as many pairs as possible. Give each status (matched, left_only for the "
        "bank, right_only for the ledger) and its number of pairs or leftovers as lines.",
        steps=[
            join(
                "bank",
                "ledger",
                "reconciled",
                ["amount"],
                primitive="reconcile",
                within=[{"left": "paid", "right": "booked", "tolerance": 5 * 86_400}],
            ),
            aggregate("reconciled", "counts", ["status"], lines=measure("count")),
        ],
        reference=paired_lines,
    ),
    Task(
        name="currency_conversion",
        files=expenses,
        question="Convert each expense at its currency's latest rate on or before the day it was paid; "
        "euros is the worth of one unit. Give each office and its total as total_euros.",
        steps=[
            join(
                "expenses",
                "rates",
                "rated",
                ["currency"],
                where=check("day", "<=", value("paid")),
                best=order("-day"),
            ),
            add("rated", "converted", worth=fn("multiply", "amount", "euros")),
            aggregate("converted", "totals", ["office"], total_euros=measure("sum", "worth")),
        ],
        reference="""select office, sum(amount * euros) total_euros
            from expenses e asof join rates r on e.currency = r.currency and paid >= day group by all""",
    ),
    Task(
        name="receivables_ageing",
        files=receivables,
        question=f"An invoice owes amount less paid, where blank means nothing paid. By its days past due on "
        f'{AS_OF} its band is "current" (0 or fewer), "1-30", "31-60" or "over 60". For each customer '
        'and band with something owed, give customer, "band" and the total as owed.',
        steps=[
            add(
                "receivables",
                "aged",
                open=fn("subtract", "amount", fn("coalesce", "paid", 0)),
                days_late=fn("time_diff", text(AS_OF), "due", text("day")),
                band=case(*BANDS, otherwise=text("over 60")),
            ),
            where("aged", "unpaid", check("open", ">", 0)),
            aggregate("unpaid", "ageing", ["customer", "band"], owed=measure("sum", "open")),
        ],
        reference=f"""select customer, sum(amount) - coalesce(sum(paid), 0) owed,
                ['current', '1-30', '31-60',
                'over 60'][1 + least(3, greatest(0, ceil((date '{AS_OF}' - due) / 30)))::int] band
            from receivables where paid is distinct from amount group by customer, band""",
    ),
    Task(
        name="fifo_profit",
        files=trades,
        question="Trades happened in the order of trade, and a sale takes the oldest shares still held. For "
        "each symbol with a sale, give symbol and the realised profit as profit.",
        steps=[
            step(
                "window_compute",
                "trades",
                "with_sold",
                group_by=["symbol"],
                fn="sum",
                field="quantity",
                where=side("sell"),
                as_="sold",
            ),
            step(
                "window_compute",
                "with_sold",
                "with_bought",
                group_by=["symbol"],
                order_by=order("trade"),
                frame="running",
                fn="sum",
                field="quantity",
                where=side("buy"),
                as_="bought",
            ),
            where("with_bought", "traded", check("sold", ">", 0)),
            add(
                "traded",
                "valued",
                kept=fn("least", "quantity", fn("greatest", 0, fn("subtract", "bought", "sold"))),
                cash=fn(
                    "multiply",
                    "price",
                    case((side("sell"), "quantity"), otherwise=fn("subtract", "kept", "quantity")),
                ),
            ),
            aggregate("valued", "profits", ["symbol"], profit=measure("sum", "cash")),
        ],
        # Every share has a row, and a symbol's nth share sold is its nth bought.
        reference="""with shares as (
                select symbol, side, price, row_number() over (partition by symbol, side order by trade) nth
                from (select *, unnest(range(quantity)) from trades))
            select symbol, sum(s.price - b.price) profit from shares s join shares b using (symbol, nth)
            where s.side = 'sell' and b.side = 'buy' group by all""",
    ),
    Task(
        name="nearest_company",
        files=companies,
        question="Match each supplier's typed_name to the registered_name spelt most like it, ignoring case. "
        "Give supplier and company_id.",
        steps=[
            join("suppliers", "register", "pairs"),
            add("pairs", "scored", likeness=fn("similarity", "typed_name", "registered_name")),
            step("top_k", "scored", "nearest", k=1, keys=order("-likeness"), by=["supplier"]),
        ],
        reference="""select supplier,
                arg_min(company_id, levenshtein(lower(typed_name), lower(registered_name))) company_id
            from suppliers, register group by supplier""",
    ),
]
