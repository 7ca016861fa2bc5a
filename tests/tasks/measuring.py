"""Averages, spreads and series."""

from datetime import date, timedelta

from tasks.steps import add, aggregate, case, check, either, fn, measure, order, step, text, value, where
from tasks.task import Task
from tasks.writing import gappy, shuffled, write


def passengers(random, size, folder):
    """Quarters are exact as floats, so a fare on a boundary is there by every formula."""
    rows = (
        (n, random.choice("ABC"), gappy(random, round(random.lognormvariate(3, 1) * 4) / 4))
        for n in range(size)
    )
    write(folder / "passengers.csv", "passenger deck fare", rows)


def players(random, size, folder):
    def player(number):
        height = random.randrange(160, 205)
        body = gappy(random, height), gappy(random, height - 100 + random.randrange(-15, 16))
        return number, random.choice(["true", "false"]), gappy(random, random.randrange(130)), *body

    write(folder / "players.csv", "player eligible runs height weight", map(player, range(size)))


def quotes(random, size, folder):
    """Weekday closes for several tickers, out of order and with days left out."""
    rows, length = [], min(size // 3 + 2, 600)
    days = [today for n in range(2 * length) if (today := date(2023, 12, 11) + timedelta(n)).weekday() < 5]
    while len(rows) < size:
        ticker, close = f"T{len(rows)}", random.uniform(20, 300)
        for today in days[:length]:
            close *= random.uniform(0.96, 1.04)
            rows += [(ticker, today, round(close, 2))] * bool(random.randrange(8))
    write(folder / "quotes.csv", "ticker day close", shuffled(random, rows))


def readings(random, size, folder):
    days = min(size // 2 + 1, 800)
    rows = (
        (f"meter-{n // days}", date(2024, 2, 10) + timedelta(n % days), random.randrange(900))
        for n in range(size)
        if random.randrange(6)
    )
    write(folder / "readings.csv", "meter day usage", shuffled(random, rows))


def quantile(handle, name, field, q, as_):
    return step("window_compute", handle, name, fn="quantile", field=field, q=q, as_=as_)


def previous(handle, name, group, field, as_):
    return step(
        "window_compute",
        handle,
        name,
        group_by=[group],
        order_by=order("day"),
        fn="lag",
        field=field,
        as_=as_,
    )


TASKS = [
    Task(
        name="average_fare",
        files=passengers,
        question="What is the mean fare, as average_fare?",
        steps=[aggregate("passengers", "mean", average_fare=measure("mean", "fare"))],
        reference="select avg(fare) average_fare from passengers",
    ),
    Task(
        name="runs_by_eligibility",
        files=players,
        question="For each value of eligible, give the mean of runs as average_runs.",
        steps=[aggregate("players", "means", ["eligible"], average_runs=measure("mean", "runs"))],
        reference="select eligible, avg(runs) average_runs from players group by all",
    ),
    Task(
        name="correlation",
        files=players,
        question="Give the Pearson correlation of height with weight, as correlation.",
        steps=[aggregate("players", "related", correlation=measure("corr", "height", **{"with": "weight"}))],
        reference="select corr(height, weight) correlation from players",
    ),
    Task(
        name="daily_change",
        files=quotes,
        question="Take each close's change, in percent, from the same ticker's previous close. Over all "
        "tickers together, give the mean as mean_change and the sample standard deviation as std_change.",
        steps=[
            previous("quotes", "paired", "ticker", "close", "before"),
            add(
                "paired",
                "moves",
                change=fn("multiply", fn("divide", fn("subtract", "close", "before"), "before"), 100),
            ),
            aggregate(
                "moves", "spread", mean_change=measure("mean", "change"), std_change=measure("std", "change")
            ),
        ],
        reference="""select avg(change) mean_change, stddev_samp(change) std_change from (
            select 100 * (close / lag(close) over (partition by ticker
            order by day) - 1) change from quotes)""",
    ),
    Task(
        name="fare_outliers",
        files=passengers,
        question="Find the fares more than 1.5 interquartile ranges below the first quartile or above the "
        "third, with quartiles interpolated linearly. Give their number as outliers, the least as lowest "
        "and the greatest as highest.",
        steps=[
            quantile("passengers", "lower", "fare", 0.25, "q1"),
            quantile("lower", "upper", "fare", 0.75, "q3"),
            add("upper", "fenced", reach=fn("multiply", fn("subtract", "q3", "q1"), 1.5)),
            where(
                "fenced",
                "outside",
                either(
                    check("fare", "<", fn("subtract", "q1", "reach")),
                    check("fare", ">", fn("add", "q3", "reach")),
                ),
            ),
            aggregate(
                "outside",
                "summary",
                outliers=measure("count"),
                lowest=measure("min", "fare"),
                highest=measure("max", "fare"),
            ),
        ],
        reference="""select count(*) outliers, min(fare) lowest, max(fare) highest
            from passengers, (select quantile_cont(fare, 0.25) q1, quantile_cont(fare, 0.75) q3
            from passengers)
            where fare not between q1 - 1.5 * (q3 - q1) and q3 + 1.5 * (q3 - q1)""",
    ),
    Task(
        name="quartile_bands",
        files=passengers,
        question="Fill each missing fare with the mean fare. Then band the fares from 1 (cheapest) to 4 at "
        "their linearly interpolated quartiles, a fare on a boundary going to the lower band. Give each "
        'band as "band", with its number of fares as fare_count.',
        steps=[
            step("window_compute", "passengers", "averaged", fn="mean", field="fare", as_="usual"),
            add("averaged", "filled", fare=fn("coalesce", "fare", "usual")),
            quantile("filled", "lower", "fare", 0.25, "q1"),
            quantile("lower", "middle", "fare", 0.5, "q2"),
            quantile("middle", "upper", "fare", 0.75, "q3"),
            add(
                "upper",
                "banded",
                band=case(*((check("fare", "<=", value(f"q{n}")), n) for n in (1, 2, 3)), otherwise=4),
            ),
            aggregate("banded", "counted", ["band"], fare_count=measure("count")),
        ],
        reference="""with filled as (select coalesce(fare, avg(fare) over ()) fare from passengers)
            select 1 + (fare > q[1])::int + (fare > q[2])::int + (fare > q[3])::int band, count(*) fare_count
            from filled, (select quantile_cont(fare, [0.25, 0.5, 0.75]) q from filled) group by all""",
    ),
    Task(
        name="month_end_close",
        files=quotes,
        question="For each ticker and calendar month, give the last row: its ticker, day and close.",
        steps=[
            add("quotes", "dated", month=fn("truncate_time", "day", text("month"))),
            step("top_k", "dated", "month_ends", k=1, keys=order("-day"), by=["ticker", "month"]),
        ],
        reference="""select ticker, max(day) as day, arg_max(close, day) as close
            from quotes group by ticker, year(day), month(day)""",
    ),
    Task(
        name="missing_days",
        files=readings,
        question="Each meter should report daily. For every gap give the meter, the last day before it as "
        'last_seen, the day on which reports resume as "day", and the number of days missed as days_missed.',
        steps=[
            previous("readings", "paired", "meter", "day", "last_seen"),
            add(
                "paired",
                "spaced",
                days_missed=fn("subtract", fn("time_diff", "day", "last_seen", text("day")), 1),
            ),
            where("spaced", "gaps", check("days_missed", ">", 0)),
        ],
        reference="""select a.meter, b.day last_seen, a.day, a.day - b.day - 1 days_missed
            from readings a asof join readings b on a.meter = b.meter and a.day > b.day
            where a.day - b.day > 1""",
    ),
]
