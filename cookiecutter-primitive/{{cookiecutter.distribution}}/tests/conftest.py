# Provides the fixtures run_checked, registry and make_file.
pytest_plugins = ["dale.testing"]
