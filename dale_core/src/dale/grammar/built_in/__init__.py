"""The functions and measures that come with the core. They are declared just as a plugin's are."""

from collections.abc import Mapping

from dale.grammar.built_in.conversions import CONVERSIONS
from dale.grammar.built_in.measures import MEASURES as MEASURES
from dale.grammar.built_in.numbers import NUMBER_FUNCTIONS
from dale.grammar.built_in.text import TEXT_FUNCTIONS
from dale.grammar.built_in.times import TIME_FUNCTIONS
from dale.grammar.records import Record

FUNCTIONS = [*NUMBER_FUNCTIONS, *TEXT_FUNCTIONS, *TIME_FUNCTIONS, *CONVERSIONS]
BUILT_IN: Mapping[str, Record] = {record.name: record for record in (*FUNCTIONS, *MEASURES)}
