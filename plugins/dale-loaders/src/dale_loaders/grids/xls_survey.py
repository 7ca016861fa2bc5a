"""The extent of each sheet of an .xls workbook, from the places that its records give."""

import io
import struct

import olefile

from dale_loaders.grids.survey import Survey

_START, _EXTENT, _RUN, _CALENDAR = 0x0809, 0x0200, 0x00BD, 0x0022
_CELLS = frozenset({0x0006, 0x00D6, 0x00FD, 0x0203, 0x0204, 0x0205, 0x027E, _RUN})
_WORKSHEET = b"\x10\x00"
_MAX_ROWS, _MAX_COLUMNS = 65_536, 256
_PAIR = struct.Struct("<HH")


def survey_xls(data: bytes) -> list[Survey]:
    """A survey with the workbook's calendar, and then one with each sheet's extent."""
    with olefile.OleFileIO(io.BytesIO(data)) as storage:
        records = storage.openstream("Workbook" if storage.exists("Workbook") else "Book").read()
    sheets, place = [Survey()], 0
    while place + 2 * _PAIR.size <= len(records):
        kind, size = _PAIR.unpack_from(records, place)
        place += _PAIR.size
        sheet = sheets[-1]
        if kind in _CELLS:
            row, column = _PAIR.unpack_from(records, place)
            # A run of numbers has six bytes for each, and six more.
            count = size // 6 - 1 if kind == _RUN else 1
            sheet.height, sheet.width = max(sheet.height, row + 1), max(sheet.width, column + count)
        elif kind == _START and records[place + 2 : place + 4] == _WORKSHEET:
            sheets.append(Survey())
        elif kind == _CALENDAR:
            sheet.from_1904 = bool(records[place])
        elif kind == _EXTENT and size == 14:
            # The parser sets aside room for what this record claims.
            top, bottom, left, right = struct.unpack_from("<IIHH", records, place)
            if not (top <= bottom <= _MAX_ROWS and left <= right <= _MAX_COLUMNS + 1):
                raise ValueError("a sheet is larger than the format allows")
        place += size
    return sheets
