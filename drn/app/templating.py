"""Filling in the templates that ship with the package."""

from typing import Any

import jinja2


def render(template: str, **context: Any) -> str:
    """Render a file in drn/app/templates. Values put into HTML are escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("drn.app"),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(context)
