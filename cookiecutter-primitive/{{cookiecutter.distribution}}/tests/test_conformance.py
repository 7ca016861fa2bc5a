from dale.testing import assert_conforms


def test_every_primitive_conforms():
    assert_conforms("{{ cookiecutter.distribution }}")
