{% include cookiecutter.kind ~ "/module.py.jinja" -%}
