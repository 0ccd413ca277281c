"""Fill in a page's template, with every value escaped, and give the page its Content-Security-Policy."""

import base64
import hashlib
import json
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from foldwise.domain.core import figures
from foldwise.render import summary
from foldwise.render.conditions import one_line
from foldwise.render.pages import job_labels


class HtmlPage(NamedTuple):
    html: str
    policy: str
    """The Content-Security-Policy. The page repeats it in a meta tag, so that a saved copy keeps it."""


def _inline_file(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def _hash_source(text: str) -> str:
    """Return the expression by which a policy allows exactly this inline style or script."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.10g}" if isinstance(value, float) else figures.setting(value)


_STYLE = _inline_file("style.css")
_PROGRESS_SCRIPT = _inline_file("progress.js")
_POLICY = (
    f"default-src 'none'; style-src {_hash_source(_STYLE)}; "
    "img-src data:; base-uri 'none'; form-action 'self'"
)
_PROGRESS_POLICY = f"{_POLICY}; script-src {_hash_source(_PROGRESS_SCRIPT)}; connect-src 'self'"

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {
    "style": _STYLE,
    "progress_script": _PROGRESS_SCRIPT,
    "summary": summary,
    "is_copy": False,
    "is_signed_in": False,
}
_templates.filters |= {
    "number": figures.number,
    "counted": figures.counted,
    "cell": _cell_text,
    "setting": figures.setting,
    "settings": figures.settings,
    "one_line": one_line,
    "job_title": job_labels.job_title,
    "algorithm": job_labels.algorithm_label,
    "json": lambda value: json.dumps(value, ensure_ascii=False),
    "moment": lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC",
}


def render_page(template: str, *, follows_job: bool = False, **values: Any) -> HtmlPage:
    """`follows_job` adds the script that updates a job's progress."""
    policy = _PROGRESS_POLICY if follows_job else _POLICY
    html = _templates.get_template(f"{template}.html").render(values, policy=policy, follows_job=follows_job)
    return HtmlPage(html, policy)
