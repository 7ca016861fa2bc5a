from dale.testing import assert_conforms


def test_the_family_conforms():
    assert_conforms("dale-stats")
