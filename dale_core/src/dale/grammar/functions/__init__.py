"""The closed table of functions that a value may call."""

from typing import TYPE_CHECKING, Literal

from dale.grammar.functions.conversions import CONVERSIONS
from dale.grammar.functions.numbers import NUMBER_FUNCTIONS
from dale.grammar.functions.text import TEXT_FUNCTIONS
from dale.grammar.functions.times import TIME_FUNCTIONS

FUNCTIONS = {
    function.name: function
    for function in (*NUMBER_FUNCTIONS, *TEXT_FUNCTIONS, *TIME_FUNCTIONS, *CONVERSIONS)
}

if TYPE_CHECKING:
    FunctionName = str
else:
    FunctionName = Literal[tuple(FUNCTIONS)]
