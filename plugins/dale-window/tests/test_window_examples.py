"""The worked examples are true."""

import pytest

from dale.testing import run_example
from dale_window import dale_primitives


@pytest.mark.parametrize("primitive", dale_primitives(), ids=lambda primitive: primitive.name)
def test_the_example_gives_what_it_says(primitive, tmp_path):
    assert run_example(primitive, tmp_path) == primitive.example.gives
