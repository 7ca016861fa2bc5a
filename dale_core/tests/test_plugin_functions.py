import json

import fake_plugins
import pytest
from fake_plugins import offering

import dale

machine = fake_plugins.machine

USER = '''
import dale

class Use(dale.NewHandleParams):
    handle: dale.ListHandle
    value: dale.Value

@dale.primitive("use", Use, creates_handle=True, bounded_by_input=True)
def use(registry, params):
    """Work out a value."""
    return dale.evaluate(params.value, registry.data(params.handle)).numbers().to_frame("x")

@dale.hookimpl
def dale_primitives():
    return [use]
'''
LISTED = '[plugins]\nuser = "*"\nmaths = "*"\n'


def maths(expr="lambda x: x.expr * 3", name="triple", more=""):
    return f"""
import dale

@dale.hookimpl
def dale_functions():
    return [dale.Function("{name}(number)", "Thrice.", {expr}, "float", "float", {more})]

@dale.hookimpl
def dale_measures():
    spread = lambda x: x.expr.max() - x.expr.min()
    return [dale.MeasureFunction("spread(field)", "Range.", spread, "float", "float")]
"""


def use(name, *more):
    registry = dale.DataRegistry()
    registry.create("list", [{"n": 2}], name="rows", description="", created_by="test")
    value = {"fn": name, "args": [{"field": "n"}, *more]}
    dale.call_primitive(registry, "use", {"handle": "rows", "name": "out", "value": value})
    return registry.data("out").frame["x"].item()


@pytest.fixture
def site(machine):
    machine.install("user", USER)
    machine.install("maths", maths())
    return machine


def test_a_locked_plugin_of_functions_alone_is_imported_only_when_one_is_used(site):
    site.policy(LISTED + "[primitives]\nallow = ['use']")
    assert [site.dale("catalog", command).status for command in ("lock", "verify")] == [0, 0]
    site.restart()
    assert {"triple", "spread"} <= set(dale.Catalog.discover().records)
    assert (use("abs"), site.imported()) == (2, {"user"})
    assert (use("triple"), site.imported()) == (6, {"user", "maths"})


def test_listings_say_whose_they_are(site):
    listed = json.loads(site.dale("plugins", "--json").out)[0]
    assert (listed["functions"], listed["measures"]) == (["triple"], ["spread"])
    by_name = {each["name"]: each for each in json.loads(site.dale("functions", "--json").out)}
    assert (by_name["spread"]["kind"], by_name["spread"]["distribution"]) == ("measure", "maths")


@pytest.mark.parametrize(
    ("rule", "lost"),
    [
        ("deny = ['triple']", {"triple"}),
        ("allow = ['spread']", {"triple"}),
        ("deny = ['abs', 'spread']", {"abs", "spread"}),
    ],
)
def test_a_policy_allows_and_denies_them(site, rule, lost):
    everything = set(dale.Catalog.discover().records)
    site.policy(f"{LISTED}[functions]\n{rule}")
    assert everything - {each["name"] for each in json.loads(site.dale("functions", "--json").out)} == lost
    for name in lost:
        with pytest.raises(dale.PolicyError, match=f"does not allow '{name}'"):
            use(name)


def test_an_unlisted_plugins_function_is_the_policys_refusal(site):
    site.policy('[plugins]\nuser = "*"')
    with pytest.raises(dale.PolicyError, match="not in the policy: maths"):
        use("triple")
    with pytest.raises(dale.InvalidParamsError, match="Did you mean 'round'"):
        use("rounds")
    assert site.imported() == {"user"}


def test_a_contested_name_goes_to_nobody_until_a_policy_chooses(site):
    site.install("rival", maths("lambda x: x.expr * 30"))
    assert "maths 1.0 and rival 1.0 each claim 'triple'" in site.dale("functions").err
    with pytest.raises(dale.PolicyError, match=r"\[prefer.functions\]"):
        use("triple")
    site.policy(LISTED + "rival = '*'\n[prefer.functions]\ntriple = 'rival'")
    assert use("triple") == 60
    site.policy(LISTED + "rival = '*'\n[prefer.functions]\ntripple = 'rival'")
    assert "does not claim it" in site.dale("functions").err


def test_the_cores_names_cannot_be_taken(site):
    site.install("maths", maths(name="abs"))
    assert "stays DALE's own" in site.dale("functions").err
    assert use("abs") == 2


FAULTS = {
    "raises": (maths("1 / 0"), "dale_functions raised ZeroDivisionError"),
    "no list": (maths().replace("return [dale.M", "[dale.M"), "dale_measures must return a list"),
    "wrong kind": (maths().replace("dale.MeasureFunction", "dale.Function"), "where a dale.MeasureFunction"),
    "twice": (maths(name="spread"), "gave 'spread' 2 times"),
    "misdeclared": (maths(name="two words"), "needs a signature"),
}


@pytest.mark.parametrize(("source", "fault"), FAULTS.values(), ids=FAULTS)
def test_a_fault_in_either_hook_loses_that_plugin_alone(site, source, fault):
    site.install("maths", offering("extra") + source)
    done = site.dale("functions", "--json")
    assert (done.status, fault in done.err, '"maths"' in done.out) == (0, True, False)
    assert (dale.list_primitives(), use("abs")) == (["use"], 2)
    site.policy(LISTED)
    assert site.dale("catalog", "lock").status == site.dale("functions").status == 3


@pytest.mark.parametrize(
    "source",
    [
        maths("lambda x: {}['secret']"),
        maths("lambda x: 3"),
        maths(more="faults=[dale.Fault('is bad.', lambda x: {}['secret'])]"),
    ],
)
def test_a_function_that_fails_names_its_own_plugin(site, source):
    site.install("maths", source)
    with pytest.raises(dale.InternalError, match=r"triple .* a bug in maths 1\.0") as caught:
        use("triple")
    assert caught.value.details == {"plugin": "maths"} and "secret" not in str(caught.value)


def test_an_option_still_refuses_in_its_own_words(site):
    source = maths("lambda x, by: x.expr * by", more="options={'by': float}")
    site.install("maths", source.replace("(number)", "(number, by)"))
    assert use("triple", {"const": 4}) == 8
    with pytest.raises(dale.InvalidParamsError, match="by could not convert"):
        use("triple", {"const": "four"})


def test_diff_shows_what_became_of_them(site):
    site.policy(LISTED)
    site.dale("catalog", "lock")
    site.install("maths", maths(name="treble").replace("Range.", "Width."))
    lines = json.loads(site.dale("catalog", "diff", "--json").out)["maths"]
    assert {"function treble added", "function triple removed"} <= {*lines}
    assert 'measure spread: summary "Range." -> "Width."' in lines


def test_the_same_files_may_not_offer_other_functions_than_are_locked(site, monkeypatch):
    site.install(
        "maths", maths().replace('"spread(field)"', "__import__('os').getenv('AS', 'spread(field)')")
    )
    site.policy(LISTED)
    site.dale("catalog", "lock")
    monkeypatch.setenv("AS", "other(field)")
    assert "its measure 'other' is not as locked" in site.dale("catalog", "verify").err
    with pytest.raises(dale.PolicyError, match="not as locked"):
        use("triple")
