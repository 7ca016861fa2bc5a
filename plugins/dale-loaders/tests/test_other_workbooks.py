"""load_excel on .ods and .xls files, and on web pages, XML and text that are named .xls."""

import zipfile
from datetime import date, timedelta

import pytest
import xlwt

import dale
from dale.testing import call

COSTS = [("desk", 100), ("lamp & shade", 20)]
SPACES = ("office", "table", "text", "style", "number")


def load(path, **params):
    return call("load_excel", file=path, **params)[1].data("result")


@pytest.fixture
def named_xls(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "report.xls").write_bytes(text.encode(encoding))
        return tmp_path / "report.xls"

    return write


@pytest.fixture
def ods(tmp_path):
    def write(*rows, styles=""):
        spaces = " ".join(f'xmlns:{s}="urn:oasis:names:tc:opendocument:xmlns:{s}:1.0"' for s in SPACES)
        body = "".join(row if row.startswith("<table:table-row") else row_of(row) for row in rows)
        with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml",
                f"<office:document-content {spaces}><office:automatic-styles>{styles}"
                '</office:automatic-styles><office:body><office:spreadsheet><table:table table:name="Data">'
                f"{body}</table:table></office:spreadsheet></office:body></office:document-content>",
            )
        return tmp_path / "book.ods"

    return write


def row_of(cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'


def cell(value, kind="string", more=""):
    name = {"string": "string-value", "float": "value"}.get(kind, f"{kind}-value")
    return f'<table:table-cell office:value-type="{kind}" office:{name}="{value}" {more}/>'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "item\tcost\r\ndesk\t100\r\nlamp & shade\t20\r\n",
        "item,cost\ndesk,100\nlamp & shade,20\nTotal,120\n",
        "<html><style>td{}</style><h1>Costs</h1><TABLE><tr><th>item<th>cost<tr><td><b>desk</b>&nbsp;<td>100"
        "<tr><td>lamp &amp;<br>shade</td><td>\n 20 </td></tr></TABLE>",
        "<table><tr><td>Cost report</td></tr><tr><td><table><tr><td>item<td>cost<tr><td>desk<td>100"
        "<tr><td>lamp &amp; shade<td>20</table></td></tr></table>",
        '<?xml version="1.0"?><Workbook><Worksheet><Table><Row ss:Index="3"><Cell ss:Index="2"><Data>item'
        "</Data></Cell><Cell><Data>cost</Data></Cell></Row><Row><Cell/><Cell><Data>desk</Data></Cell><Cell>"
        "<Data>100</Data><Comment><Data>net</Data></Comment></Cell></Row><Row><Cell/><Cell><Data>lamp &amp; "
        "shade</Data></Cell><Cell><Data>20</Data></Cell></Row></Table></Worksheet></Workbook>",
    ],
    ids=["tabs", "commas", "page", "nested", "xml"],
)
def test_text_that_is_named_xls(named_xls, text, encoding):
    table = load(named_xls(text, encoding))
    assert (table.names, table.frame.rows()) == (["item", "cost"], COSTS)


def test_spans_in_a_page_are_merged_cells(named_xls):
    page = (
        "<table><tr><th rowspan=2>area<th colspan=2>In<th colspan=2>Out<tr><th>a<th>b<th>a<th>b"
        "<tr><td rowspan=2>North<td>1<td rowspan=2>9<td>3<td>4<tr><td>5<td>7<td>8</table>"
    )
    table = load(named_xls(page))
    assert table.names == ["area", "In a", "In b", "Out a", "Out b"]
    assert table.frame.rows() == [("North", 1, 9, 3, 4), ("North", 5, None, 7, 8)]


def test_a_page_with_two_tables(named_xls):
    path = named_xls("".join(f"<table><tr><td>k<td>n<tr><td>a<td>{n}<tr><td>b<td>7</table>" for n in (1, 2)))
    with pytest.raises(dale.LoadError, match="another table"):
        load(path)
    assert load(path, table=2).frame["n"].to_list() == [2, 7]


def test_an_opendocument_sheet(ods):
    styles = (
        '<number:time-style style:name="N1" number:truncate-on-overflow="false"/>'
        '<style:style style:name="hours" style:data-style-name="N1"/>'
    )
    rest = cell("2025-01-02", "date") + cell("PT10H00M00S", "time") + cell(3, "float")
    rest += cell("PT09H30M00S", "time", 'table:style-name="hours"')
    path = ods(
        "".join(map(cell, ["area", "day", "at", "n", "shift", "took"])),
        cell("North", more='table:number-rows-spanned="99999999999999999999999"')
        + rest
        + cell("PT37H15M00S", "time"),
        "<table:covered-table-cell/>" + rest + cell("PT01H00M00S", "time"),
        row_of('<table:table-cell table:number-columns-repeated="16384"/>', 1_048_000),
        styles=styles,
    )
    usual = ("North", date(2025, 1, 2), "10:00:00", 3, timedelta(hours=9.5))
    assert load(path).frame.rows() == [(*usual, timedelta(hours=37.25)), (*usual, timedelta(hours=1))]
    assert dale.Catalog.discover().loader_for("a.ods").name == "load_excel"


def test_repeats_in_an_opendocument_sheet_are_priced_before_they_are_made(ods):
    path = ods(row_of(cell(1, "float", 'table:number-columns-repeated="16000"'), 1_000_000))
    with pytest.raises(dale.RegistryLimitError, match="as cells"):
        load(path)


def test_an_xls_workbook_is_priced_and_then_read(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate([("item", "cost"), *COSTS]):
        for column, value in enumerate(cells, 1):
            sheet.write(row, column, value)
    sheet.write(0, 0, "room")
    sheet.write_merge(1, 2, 0, 0, "study")
    book.save(tmp_path / "book.xls")
    assert load(tmp_path / "book.xls").frame.rows() == [("study", *row) for row in COSTS]
    book.add_sheet("Far").write(65_535, 255, 1)
    book.save(tmp_path / "book.xls")
    with pytest.raises(dale.RegistryLimitError, match="as cells"):
        load(tmp_path / "book.xls", limits=dale.RegistryLimits(max_total_bytes=10**8))


def test_a_fault_in_text_named_xls_points_to_the_loader_that_can_mend_it(named_xls):
    path = named_xls("item~cost\ndesk, oak~100\nlamp~20\nmat~5\nrug, red, big~7\n")
    with pytest.raises(dale.LoadError, match="load it with load_csv"):
        load(path)
    assert call("load_csv", file=path, delimiter="~")[1].data("result").height == 4


def test_ods_formats_give_a_currency_and_leading_zeros(ods):
    styles = (
        '<number:currency-style style:name="N1"><number:number number:decimal-places="2"/>'
        "<number:text> </number:text><number:currency-symbol>€</number:currency-symbol>"
        "</number:currency-style>"
        '<number:number-style style:name="N2"><number:number number:min-integer-digits="5"/>'
        '</number:number-style><style:style style:name="money" style:data-style-name="N1"/>'
        '<style:style style:name="zip" style:data-style-name="N2"/>'
    )
    row = cell(501, "float", 'table:style-name="zip"') + cell(7, "float", 'table:style-name="money"')
    table = load(ods(cell("zip") + cell("paid"), row_of(row, repeats=2), styles=styles))
    assert table.frame.rows() == [("00501", 7)] * 2
    assert table.traits["paid"].unit == "€"
