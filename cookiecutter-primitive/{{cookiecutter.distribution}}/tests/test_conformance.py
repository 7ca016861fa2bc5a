from dale.testing import assert_conforms


def test_everything_in_the_package_conforms():
    assert_conforms("{{ cookiecutter.distribution }}")
