"""The parts of an xlsx file around its sheets."""

from html import escape

from dale_loaders.exports.sheet_cells import GENERAL

XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
# Places in the list of styles. A header stands on the same side as the cells below it.
TEXT_HEADER, VALUE_HEADER, _FIRST_LAYOUT = 1, 2, 3
_FIRST_CUSTOM_FORMAT = 164
_STYLE = '<xf numFmtId="{}" fontId="{}" fillId="0" borderId="{}" xfId="0" applyNumberFormat="1" applyFont="1"'


class Styles:
    """The number formats of a workbook. New ones go last, so that the earlier sheets stay as they are."""

    def __init__(self, layouts: list[str]) -> None:
        self._layouts = layouts

    def number_of(self, layout: str) -> int:
        """The style of cells with this number format."""
        if layout == GENERAL:
            return 0
        if layout not in self._layouts:
            self._layouts.append(layout)
        return _FIRST_LAYOUT + self._layouts.index(layout)

    def xml(self) -> str:
        """The style sheet."""
        layouts = dict(enumerate(self._layouts, _FIRST_CUSTOM_FORMAT))
        formats = "".join(
            f'<numFmt numFmtId="{n}" formatCode="{escape(code)}"/>' for n, code in layouts.items()
        )
        header = _STYLE.format(0, 1, 1) + ' applyBorder="1"'
        return (
            f"<styleSheet {MAIN}>"
            + (f'<numFmts count="{len(layouts)}">{formats}</numFmts>' if layouts else "")
            + '<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
            '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
            '<fills count="2"><fill><patternFill patternType="none"/></fill>'
            '<fill><patternFill patternType="gray125"/></fill></fills>'
            '<borders count="2"><border><left/><right/><top/><bottom/><diagonal/></border>'
            '<border><left/><right/><top/><bottom style="thin"/><diagonal/></border></borders>'
            '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
            f'<cellXfs count="{_FIRST_LAYOUT + len(layouts)}">{_STYLE.format(0, 0, 0)}/>{header}/>'
            f'{header} applyAlignment="1"><alignment horizontal="right"/></xf>'
            + "".join(f"{_STYLE.format(number, 0, 0)}/>" for number in layouts)
            + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
            "</styleSheet>"
        )


def sheet_part(number: int) -> str:
    """Where the sheet at this position, from 1, is kept."""
    return f"xl/worksheets/sheet{number}.xml"


def index_parts(names: list[str]) -> dict[str, str]:
    """The parts that list sheets of these names."""
    numbers = range(1, len(names) + 1)
    types = (f'<Override PartName="/{sheet_part(n)}" ContentType="{_TYPE}.worksheet+xml"/>' for n in numbers)
    sheets = (f'<sheet name="{escape(names[n - 1])}" sheetId="{n}" r:id="rId{n}"/>' for n in numbers)
    links = (
        f'<Relationship Id="rId{n}" Type="{_LINKS}/worksheet" Target="worksheets/sheet{n}.xml"/>'
        for n in numbers
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>{"".join(types)}'
        f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_LINKS}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
        "xl/workbook.xml": f'<workbook {MAIN} xmlns:r="{_LINKS}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{''.join(sheets)}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'{"".join(links)}<Relationship Id="rId0" Type="{_LINKS}/styles" Target="styles.xml"/>'
        "</Relationships>",
    }
