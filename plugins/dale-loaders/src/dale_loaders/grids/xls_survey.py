"""The survey of each sheet of an .xls workbook, from its records."""

import io
import struct

import olefile

from dale_loaders.grids.cell_formats import BUILT_IN, look_of
from dale_loaders.grids.survey import Survey

_START, _EXTENT, _RUN, _CALENDAR = 0x0809, 0x0200, 0x00BD, 0x0022
_FORMAT, _STYLE = 0x041E, 0x00E0
_CELLS = frozenset({0x0006, 0x00D6, 0x00FD, 0x0203, 0x0204, 0x0205, 0x027E, _RUN})
_WORKSHEET = b"\x10\x00"
_MAX_ROWS, _MAX_COLUMNS = 65_536, 256
_PAIR = struct.Struct("<HH")


def survey_xls(data: bytes) -> list[Survey]:
    """Each sheet's survey, in order."""
    with olefile.OleFileIO(io.BytesIO(data)) as storage:
        records = storage.openstream("Workbook" if storage.exists("Workbook") else "Book").read()
    # The first survey takes what the workbook says before its sheets.
    sheets, place, codes, looks = [Survey()], 0, dict(BUILT_IN), dict[int, str | None]()
    while place + 2 * _PAIR.size <= len(records):
        kind, size = _PAIR.unpack_from(records, place)
        place += _PAIR.size
        sheet = sheets[-1]
        if kind in _CELLS:
            row, column = _PAIR.unpack_from(records, place)
            # A run of numbers has six bytes for each, and six more.
            count = size // 6 - 1 if kind == _RUN else 1
            sheet.height, sheet.width = max(sheet.height, row + 1), max(sheet.width, column + count)
            for step in range(count):
                if look := looks.get(_PAIR.unpack_from(records, place + 2 + 6 * step)[1]):
                    sheet.styled_areas.append((column + step + 1, row + 1, look, 1, 1))
        elif kind == _FORMAT and size > 4:
            encoding = "utf-16-le" if records[place + 4] & 1 else "latin-1"
            code = records[place + 5 : place + size].decode(encoding, "replace")
            codes[_PAIR.unpack_from(records, place)[0]] = code
        elif kind == _STYLE:
            looks[len(looks)] = look_of(codes.get(_PAIR.unpack_from(records, place)[1], ""))
        elif kind == _START and records[place + 2 : place + 4] == _WORKSHEET:
            sheets.append(Survey(from_1904=sheets[0].from_1904))
        elif kind == _CALENDAR:
            sheet.from_1904 = bool(records[place])
        elif kind == _EXTENT and size == 14:
            # The parser sets aside room for what this record claims.
            top, bottom, left, right = struct.unpack_from("<IIHH", records, place)
            if not (top <= bottom <= _MAX_ROWS and left <= right <= _MAX_COLUMNS + 1):
                raise ValueError("a sheet is larger than the format allows")
        place += size
    return sheets[1:]
