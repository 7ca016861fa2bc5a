"""Files that are a grid of cells: delimited text and workbooks."""

import dale
from dale_loaders.grids.load_csv import load_csv
from dale_loaders.grids.load_excel import load_excel

PRIMITIVES: list[dale.Primitive] = [load_csv, load_excel]
