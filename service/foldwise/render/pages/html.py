"""Fill a template, with every value escaped."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from foldwise.domain.core import figures
from foldwise.render import summary
from foldwise.render.conditions import one_line

_STYLE = (files(__package__) / "templates" / "style.css").read_text(encoding="utf-8")
_STYLE_DIGEST = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()

# The page repeats it in a meta tag, so that a saved copy keeps it.
POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_DIGEST}'; "
    "img-src data:; base-uri 'none'; form-action 'none'"
)

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"style": Markup(_STYLE), "policy": POLICY, "summary": summary, "refresh": False}
_templates.filters |= {
    "number": figures.number,
    "counted": figures.counted,
    "settings": figures.settings,
    "one_line": one_line,
    "json": lambda value: json.dumps(value, ensure_ascii=False),
    "moment": lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC",
}


def page(template: str, **values: object) -> str:
    return _templates.get_template(f"{template}.html").render(values)
