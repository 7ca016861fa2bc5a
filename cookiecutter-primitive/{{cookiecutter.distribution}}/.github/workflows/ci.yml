name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        python: ["3.11", "3.13"]
    env:
      # dale-core is on no index. Set this repository variable to git+URL_OF_DALE#subdirectory=dale_core.
      DALE_CORE: ${{ vars.DALE_CORE }}
      # Only for a package that depends on dale-loaders: git+URL_OF_DALE#subdirectory=plugins/dale-loaders.
      DALE_LOADERS: ${{ vars.DALE_LOADERS }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "${DALE_CORE:?Set the repository variable DALE_CORE}" $DALE_LOADERS
      - run: pip install ".[test,lint]"
      - run: pytest
      - run: ruff check . && ruff format --check . && mypy
      - run: pip wheel --no-deps --wheel-dir dist .
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.python }}
          path: dist
