"""Orders, their lines and their revenue."""

from datetime import timedelta

from tasks.steps import add, aggregate, check, fn, join, measure, order, step, text, value, where
from tasks.task import Task
from tasks.writing import COUNTRIES, day, gappy, money, write


def lines(random, size, folder):
    def line():
        shipped = day(random, "2023-10-01", 550)
        due, received = (shipped + timedelta(random.randrange(1, 8)) for _ in range(2))
        item = random.randrange(size // 3 + 1), random.randrange(size // 20 + 1), random.randrange(1, 51)
        prices = money(random, 5, 900), random.randrange(11) / 100, random.randrange(9) / 100
        return (
            *item,
            *prices,
            random.choice("ANR"),
            random.choice("FO"),
            shipped,
            due,
            gappy(random, received),
        )

    header = "order_id part quantity price discount tax return_flag line_status shipped due received"
    write(folder / "lines.csv", header, (line() for _ in range(size)))


def orders_and_lines(random, size, folder):
    lines(random, size, folder)
    rows = ((n, random.choice(["urgent", "high", "normal", "low"])) for n in range(size // 3 + 1))
    write(folder / "orders.csv", "order_id priority", rows)


def till(random, size, folder):
    rows = (
        (
            n // 3,
            random.randrange(1, 5),
            random.choice(["Bowl", "Wrap, large", "Party tray"]),
            f"${money(random, 1, 1500):,.2f} ",
        )
        for n in range(size)
    )
    write(folder / "till.tsv", "receipt quantity item unit_price", rows)


def invoices(random, size, folder):
    # The commonest countries buy the cheapest things, so counting invoices gives another order.
    places = random.choices(range(10), range(20, 10, -1), k=size)
    rows = ((n, COUNTRIES[p], gappy(random, money(random, 1, 20 + 9 * p))) for n, p in enumerate(places))
    write(folder / "invoices.csv", "invoice country amount", rows)


TASKS = [
    Task(
        name="pricing_summary",
        files=lines,
        question="Take the lines shipped on or before 2024-12-02. For each return_flag and line_status, "
        "sorted by both, give the sums of quantity (sum_quantity), price (sum_price), price * (1 - "
        "discount) (sum_net) and that times (1 + tax) (sum_charged); the means of quantity (mean_quantity), "
        "price (mean_price) and discount (mean_discount); and the number of lines (line_count).",
        steps=[
            where("lines", "sent", check("shipped", "<=", "2024-12-02")),
            add(
                "sent",
                "priced",
                net=fn("multiply", "price", fn("subtract", 1, "discount")),
                charged=fn("multiply", "net", fn("add", 1, "tax")),
            ),
            aggregate(
                "priced",
                "summary",
                ["return_flag", "line_status"],
                **{f"sum_{name}": measure("sum", name) for name in ("quantity", "price", "net", "charged")},
                **{f"mean_{name}": measure("mean", name) for name in ("quantity", "price", "discount")},
                line_count=measure("count"),
            ),
            step("sort_by", "summary", "sorted", keys=order("return_flag", "line_status")),
        ],
        reference="""select return_flag, line_status, sum(quantity) sum_quantity, sum(price) sum_price,
                sum(price * (1 - discount)) sum_net, sum(price * (1 - discount) * (1 + tax)) sum_charged,
                avg(quantity) mean_quantity, avg(price) mean_price, avg(discount) mean_discount,
                count(*) line_count
            from lines where shipped <= date '2024-12-02' group by all order by all""",
        ordered=True,
    ),
    Task(
        name="late_orders",
        files=orders_and_lines,
        question="Count the orders that have at least one line received after it was due. Give each priority "
        "that has any, with the number as order_count.",
        steps=[
            where("lines", "late_lines", check("received", ">", value("due"))),
            join("orders", "late_lines", "late", ["order_id"], how="semi"),
            aggregate("late", "counted", ["priority"], order_count=measure("count")),
        ],
        reference="""select priority, count(distinct order_id) order_count
            from orders join lines using (order_id)
            where received > due group by all""",
    ),
    Task(
        name="discount_given",
        files=lines,
        question="Over the lines shipped in 2024 with a quantity of 10 to 24 inclusive, total price * "
        "discount as discount_given.",
        steps=[
            where(
                "lines",
                "chosen",
                check(fn("time_part", "shipped", text("year")), "==", 2024),
                check("quantity", ">=", 10),
                check("quantity", "<=", 24),
            ),
            add("chosen", "priced", given=fn("multiply", "price", "discount")),
            aggregate("priced", "total", discount_given=measure("sum", "given")),
        ],
        reference="""select sum(price * discount) discount_given from lines
            where shipped between '2024-01-01' and '2024-12-31' and quantity between 10 and 24""",
    ),
    Task(
        name="small_line_revenue",
        files=lines,
        question="Total the price, as revenue, of the lines whose quantity is under a fifth of the mean "
        "quantity of their part.",
        steps=[
            step(
                "window_compute",
                "lines",
                "compared",
                group_by=["part"],
                fn="mean",
                field="quantity",
                as_="usual",
            ),
            where("compared", "small", check("quantity", "<", fn("divide", "usual", 5))),
            aggregate("small", "total", revenue=measure("sum", "price")),
        ],
        reference="""select sum(price) revenue from lines
            join (select part, sum(quantity) units, count(*) n from lines group by part) using (part)
            where quantity * 5 * n < units""",
    ),
    Task(
        name="dollar_revenue",
        files=till,
        question="Total quantity * unit_price over all rows, in dollars, as revenue.",
        steps=[
            add("till", "priced", paid=fn("multiply", "quantity", "unit_price")),
            aggregate("priced", "total", revenue=measure("sum", "paid")),
        ],
        reference="select sum(quantity * translate(unit_price, '$, ', '')::decimal(9, 2)) revenue from till",
    ),
    Task(
        name="top_five_countries",
        files=invoices,
        question="Give the five countries with the highest total amount, highest first: country, and the "
        "total as total_sales.",
        steps=[
            aggregate("invoices", "totals", ["country"], total_sales=measure("sum", "amount")),
            step("top_k", "totals", "best", k=5, keys=order("-total_sales")),
        ],
        reference="""select country, sum(amount) total_sales
            from invoices group by all order by 2 desc limit 5""",
        ordered=True,
    ),
]
