"""`export_handle` reaches the formats of other plugins."""

import gzip
from types import SimpleNamespace

import pytest

import dale


class DotsParams(dale.Params):
    rows: dale.Handle
    to: dale.OutputFile


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.setattr("dale.primitives.decorator.declared", [])

    @dale.primitive("export_dots", DotsParams, writes=(".dots",))
    def export_dots(registry, params):
        """Write a dot for each row."""
        registry.files.write_text(params.to, "." * registry.data(params.rows).height)
        return dale.PrimitiveOutput(result={"format": "dots"})

    def export(name, **params):
        catalog = dale.Catalog([dale.get_primitive("export_handle"), export_dots])
        registry = dale.DataRegistry(catalog=catalog)
        registry.files.register_output("out", tmp_path / name)
        registry.create("list", [1, 2, 3], name="rows")
        output = dale.call_primitive(
            registry, "export_handle", {"handle": "rows", "destination": "out", **params}
        )
        assert output.result == {"format": "dots"}
        return (tmp_path / name).read_bytes()

    return export


def test_by_suffix_by_format_and_compressed(export):
    assert (
        export("a.dots") == export("b.txt", format="dots") == gzip.decompress(export("c.DOTS.gz")) == b"..."
    )


def test_an_unknown_format_is_refused(export):
    with pytest.raises(dale.InvalidParamsError, match="No primitive writes 'dashes'"):
        export("a.dots", format="dashes")


def test_a_hook_can_veto_the_other_exporter(export, tmp_path, monkeypatch):
    def refusals(hook, call):
        return ["no dots"] if call.primitive.name == "export_dots" else []

    guard = SimpleNamespace(owner="guard 1", distribution="guard", call=refusals)
    monkeypatch.setattr(dale.Catalog, "watchers", lambda _, hook: [guard] * (hook == "dale_before_call"))
    with pytest.raises(dale.PolicyError, match="no dots"):
        export("a.dots")
    assert not list(tmp_path.iterdir())
