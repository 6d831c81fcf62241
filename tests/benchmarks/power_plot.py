"""Power and cost against the true delta."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

# Marker and dashes tell the rules apart without colour.
STYLES = (
    {"color": "#0b5cad", "marker": "o", "linestyle": "-", "linewidth": 2.8, "zorder": 3},
    {"color": "#0b5cad", "marker": "o", "linestyle": "--", "markerfacecolor": "white"},
    {"color": "#222222", "marker": "s", "linestyle": ":"},
    {"color": "#c2410c", "marker": "^", "linestyle": "-."},
    {"color": "#007a5a", "marker": "D", "linestyle": (0, (6, 2)), "markerfacecolor": "none", "markersize": 7},
    {"color": "#a3428f", "marker": "x", "linestyle": (0, (1, 2))},
)


def draw(curves, path):
    """`curves` holds mean Rates by rule, then by delta."""
    figure = Figure(figsize=(10, 4.6), layout="constrained", facecolor="white")  # opaque, for dark pages
    power, cost = figure.subplots(1, 2)
    for (rule, curve), style in zip(curves.items(), STYLES, strict=True):
        points = [round(100 * delta) for delta in curve]
        power.plot(points, [rates.published for rates in curve.values()], label=rule.strip("`"), **style)
        cost.plot(points, [rates.answers for rates in curve.values()], **style)
    for axes, title in ((power, "Skills published"), (cost, "Answers paid for, both arms")):
        axes.set_title(title, loc="left", fontweight="bold")
        axes.set_xlabel("True delta, in points")
        axes.set_xticks(points, [f"{point:+}" if point else "0" for point in points])
        axes.axvline(0, color="#888888", linewidth=0.8, zorder=1)
        axes.grid(color="#e6e6e6")
        axes.spines[["top", "right"]].set_visible(False)
    power.yaxis.set_major_formatter(PercentFormatter(1))
    cost.set_ylim(bottom=0)
    figure.legend(loc="outside lower center", ncols=3, frameon=False, handlelength=4)
    figure.savefig(path, dpi=130, metadata={"Software": None})
