"""`report`: the page, and the parts that every result has."""

import base64
import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from qwise.base.errors import InputError
from qwise.base.files import PathLike, atomic_write, check_writable
from qwise.base.summary import Summary, printable
from qwise.experiment.open import open
from qwise.experiment.saving import versions
from qwise.experiment.study import Study
from qwise.experiment.tuning import Tuning
from qwise.plot.figures import figure_of, panels
from qwise.plot.maps import grid
from qwise.plot.overviews import drawings
from qwise.reporting import tables
from qwise.reporting.film import film
from qwise.reporting.repeating import recipes
from qwise.reporting.verdicts import verdict

MOST_DRAWN = 12  # agents: more lines than this cannot be told apart


def report(result: Any, path: PathLike, *, command: str | None = None) -> None:
    """Write a result, or a saved one, as one HTML file that needs no network.

    `command` is shown as the way to repeat it, in place of the one worked out from the result.
    """
    check_report_path(path)
    result = open(result) if isinstance(result, str | os.PathLike) else result
    if not isinstance(result, Summary):
        raise InputError(f"A {type(result).__name__} is not a result. Report what a verb returned.")
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qwise.reporting", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    page = environment.get_template("page.html").render(_contents(result, command))
    with atomic_write(path) as temporary:
        temporary.write_text(page, "utf-8")


def check_report_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so end {path} in .html.")
    check_writable(path)


def _contents(result: Any, command: str | None) -> dict[str, Any]:
    study = result.search if isinstance(result, Tuning) else result
    several = isinstance(study, Study)
    best = result if not several else result.leader if result.finished else None
    drawn, note = result, ""
    if several and len(result.finished) > MOST_DRAWN:
        drawn = {name: result[name] for name in result.ranking[:MOST_DRAWN]}
        note = f"The best {MOST_DRAWN} of {len(result):,} agents are drawn."
    figures = [*_figures(result, drawn)]
    return {
        "headline": result.headline(),
        "verdict": verdict(result),
        "findings": result.findings() if several else [],
        "ranking": tables.ranking(study) if several else None,
        "searched": study is not result,
        "facts": result.facts(),
        "picture": "" if several or grid in drawings(result) else result.picture(),
        "figures": figures,
        "note": note,
        "agent": str(getattr(best, "agent", "")),
        "film": film(best),
        "losses": tables.losses(best),
        "rows": None if several else tables.first_rows(result),
        "recipes": [command] if command else recipes(result),
        "versions": getattr(result, "versions", None) or versions(),
    }


def _figures(result: Any, drawn: Any) -> Iterator[dict[str, str]]:
    """Each panel as a picture of its own, so that they can stack on a narrow screen."""
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "qwise"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        for draw in drawings(result):
            ax, content = (panels(size=(6, 5)) if draw is grid else panels())[0], io.BytesIO()
            draw(drawn, ax)
            figure_of(ax).savefig(content, format="svg", dpi=200, metadata={"Date": None})
            title = ax.get_title("left").replace(r"\$", "$")
            yield {"title": title, "svg": base64.b64encode(content.getvalue()).decode()}
