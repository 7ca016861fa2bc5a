"""Raw text keeps its lines and their numbers."""

import pytest

from dale.testing import run


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"a\nb", ["a", "b"]),
        (b"a\r\nb\r\n", ["a", "b"]),
        (b"a\rb\r", ["a", "b"]),
        (b"\n a \n\n\tb\n\n", ["", " a ", "", "\tb", ""]),
        (b"10%\r99%\ndone\n", ["10%\r99%", "done"]),
        (b'x^2,"open\n007\n', ['x^2,"open', "007"]),
        ("page\x0cbreak\u2028here\n".encode(), ["page\x0cbreak\u2028here"]),
    ],
)
def test_lines(tmp_path, data, lines):
    (path := tmp_path / "app.log").write_bytes(data)
    assert run("load_lines", file=path) == [{"line": n, "text": text} for n, text in enumerate(lines, 1)]
