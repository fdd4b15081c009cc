"""An evaluation's result as one HTML file that needs nothing else."""

import base64
import html
import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

_STYLE = """body{font:15px system-ui;max-width:70em;margin:2em auto;padding:0 1em}img{max-width:100%}
td,th{padding:.3em .8em;text-align:right;border-bottom:1px solid #ccc}table{border-collapse:collapse}"""


def write_report(path: Path, result: dict[str, Any], summary: list[dict[str, Any]], subject: str) -> None:
    rows = [list(summary[0]), *(row.values() for row in summary)]
    table = "".join(
        "<tr>" + "".join(f"<td>{html.escape('-' if c is None else str(c))}</td>" for c in row) + "</tr>"
        for row in rows
    )
    pictures = {"CMC and DET curves": _curves(result)}
    pictures |= {f"Rank-1 by view, {name}": _matrix(result, name) for name in result.get("matrix", ())}
    path.write_text(
        f"<!doctype html><meta charset=utf-8><title>gaitid: {result['protocol']}</title><style>{_STYLE}</style>"
        f"<h1>gaitid: {result['protocol']} evaluation</h1><p>{html.escape(subject)}</p><table>{table}</table>"
        "<p>Figures are percentages, with 95% intervals by person. A walk that gave no features counts as an error. "
        "Verification is the share of genuine comparisons accepted at 10% false alarms.</p>"
        + "".join(
            f"<h2>{html.escape(title)}</h2><img alt='{html.escape(title)}' src='{_embedded(figure)}'>"
            for title, figure in pictures.items()
        ),
        encoding="utf-8",
        errors="replace",
    )


def _curves(result: dict[str, Any]) -> Figure:
    figure = Figure((10, 3.8), layout="constrained")
    cmc, det = figure.subplots(1, 2)
    for name, points in result["det"].items():
        if points:
            label = f"{name} enrolled" if result["protocol"] == "open-set" else name.replace("$", r"\$")
            cmc.plot(range(1, 11), result["cmc"][name], marker=".", label=label)
            det.plot(*np.maximum(points, 0.05).T)
    cmc.set(xlabel="rank", ylabel="identified, %")
    det.set(xlabel="false alarms, %", ylabel="misses, %", xscale="log", yscale="log")
    for axis in (det.xaxis, det.yaxis):
        axis.set(
            major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter(), major_formatter="{x:g}"
        )
    if cmc.lines:
        cmc.legend()
    for axes in (cmc, det):
        axes.grid(alpha=0.3)
    return figure


def _matrix(result: dict[str, Any], condition: str) -> Figure:
    matrix = np.array(result["matrix"][condition], float)
    figure = Figure((7, 1.2 + 0.4 * len(matrix)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(matrix, vmin=0, vmax=100, cmap="Blues", aspect="auto")
    for (row, column), percent in np.ndenumerate(matrix):
        axes.text(
            column,
            row,
            f"{percent:.0f}",
            ha="center",
            va="center",
            color="white" if percent > 60 else "black",
        )
    axes.set_xticks(range(matrix.shape[1]), [f"{view:g}" for view in result["probe_views"]])
    axes.set_yticks(
        range(len(matrix)), ["+".join(f"{view:g}" for view in views) for views in result["gallery_views"]]
    )
    axes.set(xlabel="probe view, degrees", ylabel="gallery view")
    return figure


def _embedded(figure: Figure) -> str:
    figure.savefig(data := io.BytesIO(), format="png", dpi=100)
    return "data:image/png;base64," + base64.b64encode(data.getvalue()).decode()
