"""Logs of sign-ins, clicks and connections. The addresses are only text in generated files."""

import json
from datetime import datetime, timedelta
from ipaddress import ip_address, ip_network

from tasks.steps import add, aggregate, check, fn, join, measure, order, step, text, where
from tasks.task import Task
from tasks.writing import shuffled, tied, write

START = datetime(2025, 3, 3, 22)


def auth_log(random, size, folder):
    hosts = [f"198.51.100.{number}" for number in range(1, 30)]
    failures = [
        f"Failed password for {random.choice(['root', 'invalid user guest'])} "
        f"from {host} port {random.randrange(1024, 65_000)} ssh2"
        for host in tied(random, size // 2, hosts)
    ]
    others = [
        "Accepted password for ops from {} port 5022 ssh2",
        "Connection closed by {} port 4100 [preauth]",
    ]
    events = shuffled(
        random, failures + [random.choice(others).format(random.choice(hosts[:3])) for _ in failures]
    )
    with (folder / "auth.log").open("w", encoding="utf-8") as file:
        for n, event in enumerate(events):
            print(
                f"{START + timedelta(seconds=n):%b %d %H:%M:%S} gate sshd[{900 + n % 500}]: {event}",
                file=file,
            )


def clicks(random, size, folder):
    latest, rows = {}, []
    for _ in range(size):
        visitor = f"v{random.randrange(size // 20 + 1)}"
        pause = random.choice([0, 1800, 1801, random.randrange(600), random.randrange(4000)])
        latest[visitor] = latest.get(visitor, START) + timedelta(seconds=pause)
        rows.append((visitor, latest[visitor].isoformat(), f"/page/{random.randrange(50)}"))
    write(folder / "clicks.csv", "visitor time page", shuffled(random, rows))


def signins(random, size, folder):
    """Among ordinary sign-ins, some sources try many users and some try one user many times."""
    rows = []
    while len(rows) < size:
        start, source = 300 * random.randrange(50), f"203.0.113.{random.randrange(250)}"
        burst = len(rows) % 400 in (0, 30)
        users = [random.randrange(5000) for _ in range(random.randrange(9, 16) if burst else 1)]
        for user in users[:1] * len(users) if len(rows) % 400 == 30 else users:
            rows.append(
                (
                    (START + timedelta(seconds=start + random.randrange(300))).isoformat(),
                    source,
                    f"user{user}",
                )
            )
    write(folder / "signins.csv", "time source username", shuffled(random, rows))


def connections(random, size, folder):
    blocks = random.sample([(second, third) for second in range(4) for third in range(0, 256, 16)], 40)
    subnets = [ip_network(f"10.{second}.{third}.0/{random.randrange(20, 23)}") for second, third in blocks]
    write(folder / "subnets.csv", "zone cidr", ((f"zone-{n}", subnet) for n, subnet in enumerate(subnets)))

    def address():
        subnet = random.choice(subnets)
        return ip_address(
            int(subnet[0]) + random.choice([-1, 0, subnet.num_addresses, random.randrange(4096)])
        )

    write(folder / "connections.csv", "connection address", ((n, address()) for n in range(size)))


def trail(random, size, folder):
    def record(number):
        name, root = random.choice(["ConsoleLogin", "ConsoleLogin", "GetObject"]), not random.randrange(8)
        event = {
            "eventID": f"e-{number:x}",
            "eventTime": f"{(START + timedelta(seconds=number)).isoformat()}Z",
            "eventName": name,
            "userIdentity": {"type": "Root"}
            if root
            else {"type": "IAMUser", "userName": f"dev{random.randrange(60)}"},
            "responseElements": None,
        }
        if name == "GetObject":
            return event | {
                "requestParameters": {"bucketName": "reports"},
                "additionalEventData": {"bytesOut": number},
            }
        return event | {
            "responseElements": {"ConsoleLogin": random.choice(["Success", "Success", "Failure"])},
            "additionalEventData": {"MFAUsed": random.choice(["Yes", "No"]), "MobileVersion": "No"},
        }

    (folder / "trail.json").write_text(json.dumps({"Records": [record(number) for number in range(size)]}))


TASKS = [
    Task(
        name="failed_ssh_logins",
        files=auth_log,
        question='In this SSH log, which three addresses have the most "Failed password" lines? Give each as '
        '"address", with the number as failures, most first. Ties go in the order of the addresses as text.',
        steps=[
            where("auth", "failed", check("text", "contains", "Failed password")),
            add("failed", "sourced", address=fn("extract", "text", text(" from {} port "))),
            aggregate("sourced", "counted", ["address"], failures=measure("count")),
            step("top_k", "counted", "worst", k=3, keys=order("-failures", "address")),
        ],
        reference=r"""select regexp_extract(text, '\d+\.\d+\.\d+\.\d+') address, count(*) failures from auth
            where text like '%Failed password%' group by all order by failures desc, address limit 3""",
        ordered=True,
    ),
    Task(
        name="visit_lengths",
        files=clicks,
        question="Split each visitor's clicks into visits wherever they pause for more than 30 minutes. For "
        "each visit give visitor, the time of its first click as started, and the seconds from its first "
        "click to its last as seconds.",
        steps=[
            step(
                "sessionize",
                "clicks",
                "numbered",
                group_by=["visitor"],
                time_field="time",
                gap=1800,
                as_="visit",
            ),
            aggregate(
                "numbered",
                "visits",
                ["visitor", "visit"],
                started=measure("min", "time"),
                ended=measure("max", "time"),
            ),
            add("visits", "timed", seconds=fn("time_diff", "ended", "started", text("second"))),
        ],
        reference="""with marked as (
                select *, time - lag(time) over (partition by visitor
                order by time) > interval 30 minutes fresh from clicks),
            numbered as (select *, count(*) filter (fresh) over (partition by visitor
            order by time) visit from marked)
            select visitor, min(time) started, date_diff('second', min(time), max(time)) as seconds
            from numbered group by visitor, visit""",
    ),
    Task(
        name="password_spraying",
        files=signins,
        question="Count the distinct usernames of each source in each five-minute slot of the clock in "
        "which it appears. Keep the counts more than three sample standard deviations above the mean of all "
        "counts. Give source, the slot's start as slot, and the count as user_count.",
        steps=[
            add("signins", "slotted", slot=fn("truncate_time", "time", text("minute"), 5)),
            aggregate(
                "slotted", "counted", ["source", "slot"], user_count=measure("count_distinct", "username")
            ),
            step("window_compute", "counted", "with_mean", fn="mean", field="user_count", as_="usual"),
            step("window_compute", "with_mean", "with_spread", fn="std", field="user_count", as_="sigma"),
            where(
                "with_spread",
                "spraying",
                check("user_count", ">", fn("add", "usual", fn("multiply", 3, "sigma"))),
            ),
        ],
        reference="""from (select source, time_bucket(interval 5 minutes, time) slot, count(distinct
                username) user_count
                from signins group by all)
            qualify user_count > avg(user_count) over () + 3 * stddev_samp(user_count) over ()""",
    ),
    Task(
        name="subnet_of_address",
        files=connections,
        question="Give every connection with the zone whose cidr holds its address, or a missing zone if "
        "none does.",
        steps=[
            join(
                "connections",
                "subnets",
                "zoned",
                how="left",
                where=check(fn("in_subnet", "address", "cidr"), "==", True),
            )
        ],
        reference="""create macro number(address) as list_reduce(string_split(address, '.')::bigint[], lambda
                a, b: a * 256 + b);
            with spans as (
                select zone, number(split_part(cidr, '/', 1)) low,
                low + (1 << (32 - split_part(cidr, '/', 2)::int)) high
                from subnets)
            select connection, zone from (select connection, number(address) n from connections)
            left join spans on n >= low and n < high""",
    ),
    Task(
        name="logins_without_mfa",
        files=trail,
        question="Among these CloudTrail Records, find the ConsoleLogin events that ended in Success "
        "(responseElements.ConsoleLogin) with additionalEventData.MFAUsed of No. Give eventID, and the "
        "user's name, if there is one, as userName.",
        steps=[
            step("flatten_json", "trail", "events", path=["Records"]),
            where(
                "events",
                "unguarded",
                check("eventName", "==", "ConsoleLogin"),
                check("responseElements.ConsoleLogin", "==", "Success"),
                check("additionalEventData.MFAUsed", "==", "No"),
            ),
            step(
                "select_fields",
                "unguarded",
                "logins",
                rename={"userIdentity.userName": "userName"},
                keep=["eventID", "eventTime", "userName"],
            ),
        ],
        reference="""select r.eventID, r.userIdentity.userName from (select unnest(Records) r from trail)
            where r.responseElements.ConsoleLogin = 'Success' and r.additionalEventData.MFAUsed = 'No'""",
    ),
]
