"""How results show themselves: as a few aligned lines in a terminal, as a table in a notebook."""

import html
from collections.abc import Iterable
from itertools import islice


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a label cannot steer a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def figure(value: float, digits: int = 6) -> str:
    """A number to a few significant digits, with no exponent at everyday sizes."""
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value + 0.0:,.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Iterable[object], total: int, most: int = 8) -> str:
    listed = ", ".join(map(str, islice(items, most)))
    return listed if total <= most else f"{listed} and {total - most:,} more"


def aligned(rows: Iterable[Iterable[str]]) -> str:
    """Rows of cells as lines, with the columns lined up."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


class Summary:
    """A result that describes itself in a headline, named facts and an optional text picture."""

    def headline(self) -> str:
        raise NotImplementedError

    def facts(self) -> dict[str, str]:
        raise NotImplementedError

    def picture(self) -> str:
        """Lines of fixed-width text, in which users' labels have been made printable."""
        return ""

    def __repr__(self) -> str:
        facts = aligned(("", name, text) for name, text in self.facts().items())
        return f"{printable(self.headline())}\n{facts}\n\n{self.picture()}".rstrip()

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left">{}</td>'
        rows = "".join(
            f"<tr>{cell.format(html.escape(name))}{cell.format(html.escape(text))}</tr>"
            for name, text in self.facts().items()
        )
        # Both classes stop a notebook from reading the text between two $ signs as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(self.headline())}</b>'
            f"<table>{rows}</table><pre>{html.escape(self.picture())}</pre></div>"
        )
