"""The closed table of functions that a value may call."""

from typing import Literal

from dale.grammar.functions.numbers import NUMBER_FUNCTIONS

FUNCTIONS = {function.name: function for function in NUMBER_FUNCTIONS}
FunctionName = Literal["add", "subtract", "multiply", "divide"]
