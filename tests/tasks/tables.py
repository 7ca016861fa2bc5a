"""Picking, counting, joining and stacking rows."""

from tasks.steps import add, aggregate, check, fn, join, measure, order, step, where
from tasks.task import Task
from tasks.writing import COUNTRIES, day, gappy, money, shuffled, tied, write


def matches(random, size, folder):
    rows = ((n, gappy(random, random.randrange(2011, 2019)), random.choice(COUNTRIES)) for n in range(size))
    write(folder / "matches.csv", "match year winner", rows)


def orchestras(random, size, folder):
    count = size // 2 + 3
    write(folder / "orchestras.csv", "orchestra_id orchestra", ((n, f"Ensemble {n}") for n in range(count)))
    shows = ((n, gappy(random, random.randrange(count))) for n in range(size))
    write(folder / "performances.csv", "performance orchestra_id", shows)


def teachers(random, size, folder):
    count = size // 3 + 3
    write(folder / "teachers.csv", "teacher_id teacher", ((n, f"Teacher {n}") for n in range(count)))
    courses = ((f"C{n}", gappy(random, random.randrange(count))) for n in range(size))
    write(folder / "courses.csv", "course teacher_id", courses)


def flights(random, size, folder):
    ends = tied(random, 2 * size, ["AMS", "BOS", "CAI", "DEL", "EZE", "FRA", "GRU", "HND"])
    write(
        folder / "flights.csv", "flight origin destination", zip(range(size), ends, ends[size:], strict=False)
    )


def teams(random, size, folder):
    names = shuffled(random, COUNTRIES + [f"{random.choice(COUNTRIES)} {n}" for n in range(size - 10)])
    rows = ((name, random.randrange(13), money(random, 20, 60), money(random, 60, 90)) for name in names)
    write(folder / "teams.csv", "team goals shooting_accuracy passing_accuracy", rows)


def cars(random, size, folder):
    def car(number):
        return f"Model {number}", gappy(random, money(random, 9, 45)), random.choice([3, 4, 6, 8])

    write(
        folder / "older.csv", "car mpg cylinders notes dealer", ((*car(n), None, None) for n in range(size))
    )
    write(folder / "newer.csv", "cylinders mpg car", (car(size + n)[::-1] for n in range(size // 2 + 1)))


def crimes(random, size, folder):
    rows = (
        (random.randrange(1960, 2015), f"D{n}", gappy(random, random.randrange(900)), random.randrange(300))
        for n in range(size)
    )
    write(folder / "crimes.csv", "year district burglary robbery", rows)


def contacts(random, size, folder):
    rows = (
        (n, f"u{random.randrange(size // 2 + 1)}@example.org", gappy(random, random.choice(COUNTRIES)))
        for n in shuffled(random, range(size))
    )
    write(folder / "contacts.csv", "record email country", rows)


def catalogue(random, size, folder):
    def items(numbers):
        return (
            (f"K{n}", gappy(random, money(random, 1, 90)), gappy(random, random.randrange(50)))
            for n in numbers
        )

    write(folder / "master.csv", "sku price stock", items(range(size)))
    write(folder / "updates.csv", "sku price stock", items(random.sample(range(size + size // 4), size // 2)))


def customers(random, size, folder):
    staff = [f"Agent {letter}" for letter in "ABCDEFGHIJKL"]
    ids = {name: number for number, name in enumerate(shuffled(random, staff))}
    write(folder / "employees.csv", "employee_id employee", ((n, name) for name, n in ids.items()))
    served = [ids[name] for name in tied(random, size // 2, staff)] + [None] * (size // 2)
    rows = ((n, employee, day(random, "2020-01-01", 2000)) for n, employee in enumerate(served))
    write(folder / "customers.csv", "customer support_rep since", rows)


TASKS = [
    Task(
        name="matches_in_two_years",
        files=matches,
        question="How many matches have the year 2013 or 2016? Give the number as match_count.",
        steps=[
            aggregate(
                "matches", "counted", match_count=measure("count", where=check("year", "in", [2013, 2016]))
            )
        ],
        reference="select count(*) match_count from matches where year = 2013 or year = 2016",
    ),
    Task(
        name="idle_orchestras",
        files=orchestras,
        question="Which orchestras have no performance? Give orchestra_id and orchestra.",
        steps=[join("orchestras", "performances", "idle", ["orchestra_id"], how="anti")],
        reference="""from orchestras o where not exists (from performances p
            where p.orchestra_id = o.orchestra_id)""",
    ),
    Task(
        name="courses_per_teacher",
        files=teachers,
        question="Give every teacher, even one with no course, and their number of courses as course_count.",
        steps=[
            join("teachers", "courses", "taught", ["teacher_id"], how="left"),
            aggregate("taught", "counted", ["teacher"], course_count=measure("count", "course")),
        ],
        reference="""select teacher, (select count(*)
            from courses c where c.teacher_id = t.teacher_id) course_count
            from teachers t""",
    ),
    Task(
        name="busiest_airport",
        files=flights,
        question="Which airport has the most departures and arrivals together? Give it as airport, and that "
        "number as movements. A tie goes to the first in the alphabet.",
        steps=[
            step("unpivot", "flights", "ends", keep=[], fields=["origin", "destination"], value_as="airport"),
            aggregate("ends", "counted", ["airport"], movements=measure("count")),
            step("top_k", "counted", "busiest", k=1, keys=order("-movements", "airport")),
        ],
        reference="""select airport, count(*) movements
            from (select unnest([origin, destination]) airport from flights)
            group by all order by movements desc, airport limit 1""",
    ),
    Task(
        name="three_teams",
        files=teams,
        question="For the teams Brazil, Ghana and Japan, show team and shooting_accuracy and no other field.",
        steps=[
            where("teams", "three", check("team", "in", ["Brazil", "Ghana", "Japan"])),
            step("select_fields", "three", "shown", keep=["team", "shooting_accuracy"]),
        ],
        reference="select team, shooting_accuracy from teams where team in ('Brazil', 'Ghana', 'Japan')",
        exact_fields=True,
    ),
    Task(
        name="stack_cars",
        files=cars,
        question="Put the rows of newer under those of older, leaving out the fields that are blank "
        "throughout.",
        steps=[
            {"primitive": "concat", "handles": ["older", "newer"], "name": "stacked"},
            step("select_fields", "stacked", "cars", drop=["notes", "dealer"]),
        ],
        reference="select car, mpg, cylinders from older union all select car, mpg, cylinders from newer",
        ordered=True,
        exact_fields=True,
    ),
    Task(
        name="crime_by_decade",
        files=crimes,
        question="For each decade, such as 1990 for 1990 to 1999, give its first year as decade, the total "
        "of burglary as burglaries and the total of robbery as robberies.",
        steps=[
            add("crimes", "dated", decade=fn("subtract", "year", fn("modulo", "year", 10))),
            aggregate(
                "dated",
                "totals",
                ["decade"],
                burglaries=measure("sum", "burglary"),
                robberies=measure("sum", "robbery"),
            ),
        ],
        reference="""select year // 10 * 10 as decade, sum(burglary) burglaries, sum(robbery) robberies
            from crimes group by all""",
    ),
    Task(
        name="first_per_key",
        files=contacts,
        question="For each email, keep only the row that comes first in the file, with all its fields.",
        steps=[step("top_k", "contacts", "firsts", k=1, by=["email"])],
        reference="""select record, email, country from (select *, row_number() over () place from contacts)
            qualify place = min(place) over (partition by email)""",
    ),
    Task(
        name="apply_updates",
        files=catalogue,
        question="Apply updates to master by sku: a new sku is added, a filled cell replaces the old one, "
        "and a blank cell leaves it as it was. Give sku, price and stock for every item.",
        steps=[
            join("master", "updates", "both", ["sku"], how="full", suffix="_new"),
            add(
                "both",
                "merged",
                price=fn("coalesce", "price_new", "price"),
                stock=fn("coalesce", "stock_new", "stock"),
            )
            | {"keep": ["sku", "price", "stock"]},
        ],
        reference="""select sku, arg_max(price, age) price, arg_max(stock, age) stock
            from (select *, 0 age from master union all select *, 1 from updates) group by sku""",
    ),
    Task(
        name="busiest_employee",
        files=customers,
        question="Which employee is the support_rep of the most customers? Give employee, and the number as "
        "customer_count. A tie goes to the first in the alphabet.",
        steps=[
            join("customers", "employees", "served", [("support_rep", "employee_id")]),
            aggregate("served", "counted", ["employee"], customer_count=measure("count")),
            step("top_k", "counted", "busiest", k=1, keys=order("-customer_count", "employee")),
        ],
        reference="""select employee, count(*) customer_count from employees, customers
            where support_rep = employee_id group by all order by customer_count desc, employee limit 1""",
    ),
]
