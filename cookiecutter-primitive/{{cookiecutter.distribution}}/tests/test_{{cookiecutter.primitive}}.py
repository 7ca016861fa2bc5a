{% include cookiecutter.kind ~ "/tests.py.jinja" -%}
