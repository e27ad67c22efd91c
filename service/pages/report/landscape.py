"""The decision boundary or the response over a view, with sample points."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_hex
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import zoom
from scipy.special import logit

from learner.arrays import Floats
from learner.model import Model
from service.pages.report.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE_BLUE,
    PALETTE,
    TALL,
    chart,
    padded,
)
from service.pages.report.formats import day, label, number
from service.pages.report.material import Material
from service.pages.report.terrain import Terrain, survey
from service.pages.report.view import Axis, View, find_view

_N_SHADES = 10
_FINE_STEPS = 130
_RAMP = LinearSegmentedColormap.from_list("ramp", [BLUE, PALE_BLUE, "#f3f1ea", "#f2bd94", ORANGE])

Legend = list[tuple[str, str]]


@dataclass(frozen=True)
class Landscape:
    """`legend` pairs colours with classes, or with the values from which they are used."""

    svg: Markup
    axes: list[Axis]
    legend: Legend
    terrain: Terrain


@dataclass(frozen=True)
class _Scene(Terrain):
    model: Model
    places: Floats
    labels: Floats


def landscape(material: Material) -> Landscape | None:
    model, rows, view = material.model, material.rows, find_view(material)
    if view is None:
        return None
    terrain = survey(material, view)
    scene = _Scene(
        **vars(terrain),
        model=model,
        places=view.places(rows.inputs[rows.points]) if rows else np.empty((0, len(view.axes))),
        labels=rows.labels[rows.points] if rows else np.empty(0),
    )
    legend: Legend = []

    def draw(axes: Axes) -> None:
        if model.classes is None:
            legend.extend((_draw_curve if len(view.axes) == 1 else _draw_response)(axes, scene))
        else:
            legend.extend(_draw_classes(axes, scene, list(map(label, model.classes))))
        _frame(axes, view, terrain.ticks)

    return Landscape(chart("landscape", draw, TALL), view.axes, legend, terrain)


def _frame(axes: Axes, view: View, ticks: list[Floats]) -> None:
    for side, own, axis in zip("xy", ticks, view.axes, strict=False):
        axes.set(**{f"{side}lim": (own[0], own[-1])})
        if axis.column and axis.column.kind == "date":
            ruler = axes.xaxis if side == "x" else axes.yaxis
            ruler.set_major_locator(MaxNLocator(3, integer=True))
            ruler.set_major_formatter(lambda value, _: day(value))
            if side == "y":
                for text in axes.get_yticklabels():
                    text.set(rotation=90, verticalalignment="center")
    axes.grid(len(ticks) == 1)


def _dots(axes: Axes, x: Floats, y: Floats, colour: str, edge: str = "white") -> None:
    axes.plot(x, y, "o", color=colour, markersize=3.8, markeredgecolor=edge, markeredgewidth=0.35)


def _draw_curve(axes: Axes, scene: _Scene) -> Legend:
    _dots(axes, scene.places[:, 0], scene.labels, GREY)
    axes.plot(scene.ticks[0], scene.heights[:, 0], color=BLUE, linewidth=2)
    shown = scene.labels if len(scene.labels) else scene.heights
    axes.set_ylim(padded(shown.min(), shown.max(), 0.1))
    return [(BLUE, "Prediction"), *[(GREY, "Rows")] * bool(len(scene.labels))]


def _draw_response(axes: Axes, scene: _Scene) -> Legend:
    """The ground and the points share one scale of colours."""
    shown = scene.labels if len(scene.labels) else scene.heights
    low, high = padded(np.quantile(shown, 0.02), np.quantile(shown, 0.98), share=0)
    cuts = np.asarray(MaxNLocator(_N_SHADES - 1, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))[
        1:-1
    ]
    colours = [to_hex(_RAMP(share)) for share in np.linspace(0, 1, len(cuts) + 1)]
    heights = scene.heights[..., 0]
    levels = [min(heights.min(), low) - (high - low), *cuts, max(heights.max(), high) + high - low]
    axes.contourf(*scene.ticks, heights, levels, colors=colours, alpha=0.75)
    shades = np.searchsorted(cuts, scene.labels, "right")
    for shade, colour in enumerate(colours):
        x, y = scene.places[shades == shade].T
        _dots(axes, x, y, colour, INK)
    # Cuts such as 1000.1 and 1000.2 need more digits than the report's usual three.
    digits = 3 + max(0, int(np.log10(np.abs(cuts).max() / (high - low) + 1)))
    names = ["", *(number(cut, digits) for cut in cuts)]
    return list(zip(colours, names, strict=True))


def _draw_classes(axes: Axes, scene: _Scene, names: list[str]) -> Legend:
    """The commonest classes get a colour each, and the rest share grey."""
    model, chances = scene.model, scene.heights
    counts = np.bincount(scene.labels.astype(int), minlength=len(names))
    wins = np.bincount(chances.argmax(axis=-1).ravel(), minlength=len(names))
    coloured = np.sort(np.lexsort((-wins, -counts))[: len(PALETTE)]).tolist()
    colours = dict(zip(coloured, PALETTE, strict=False))
    if len(scene.ticks) == 1:
        _draw_chances(axes, scene, colours)
    elif model.positive is None:
        _draw_regions(axes, scene, colours)
    else:
        levels = np.linspace(0, 1, 11)
        axes.contourf(*scene.ticks, chances[..., 1].clip(0, 1), levels, cmap=_RAMP, alpha=0.4)
        # Between the grid's spots a logit is nearly linear, where a probability would be a step.
        margins = logit(chances[..., model.positive].clip(1e-15, 1 - 1e-15))
        margins -= logit(model.positive_from)
        _boundary(axes, scene.ticks, margins, 1.4)

    if len(scene.ticks) == 2:
        x, y = scene.places[~np.isin(scene.labels, coloured)].T
        _dots(axes, x, y, GREY)
        for place in sorted(coloured, key=lambda place: -counts[place]):  # the rarest on top
            x, y = scene.places[scene.labels == place].T
            _dots(axes, x, y, colours[place])
    others = [(GREY, f"{len(names) - len(colours):,} more")] * (len(names) > len(colours))
    return [(colour, names[place]) for place, colour in colours.items()] + others


def _draw_regions(axes: Axes, scene: _Scene, colours: dict[int, str]) -> None:
    """On a finer grid, since contours leave a gap in each cell where three classes meet."""
    ticks = [np.linspace(own[0], own[-1], _FINE_STEPS) for own in scene.ticks]
    factor = _FINE_STEPS / len(scene.heights)
    winners = np.unique(scene.heights.argmax(axis=-1)).tolist()
    fine = {own: zoom(scene.heights[..., own], factor, order=1) for own in winners}
    for place, colour in colours.items():
        if place not in fine:
            continue
        rivals = [chances for own, chances in fine.items() if own != place]
        lead = fine[place] - np.max(rivals, axis=0, initial=0)
        axes.contourf(*ticks, lead, [0, 2], colors=[colour], alpha=0.2)
        _boundary(axes, ticks, lead, 0.6)


def _boundary(axes: Axes, ticks: list[Floats], margins: Floats, width: float) -> None:
    if margins.min() < 0 < margins.max():
        axes.contour(*ticks, margins, [0], colors=INK, linewidths=width, zorder=3)


def _draw_chances(axes: Axes, scene: _Scene, colours: dict[int, str]) -> None:
    """A curve for each class, and below them a rug of its rows."""
    for rug, (place, colour) in enumerate(colours.items(), start=1):
        axes.plot(scene.ticks[0], scene.heights[:, place], color=colour, linewidth=2)
        own = scene.places[scene.labels == place, 0]
        axes.plot(own, np.full(len(own), -0.05 * rug), "|", color=colour, alpha=0.5, markersize=6)
    axes.set(ylim=(-0.05 * (len(colours) + 1), 1.04), yticks=np.linspace(0, 1, 6))
    axes.yaxis.set_major_formatter("{x:.0%}")
