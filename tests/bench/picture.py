"""The README's chart: how long nobody leads."""

import math

from .report import duration
from .rig import Series, median

GROUPS = [
    ("The leader stops cleanly", "handover", "peer handover"),
    ("The leading app is killed", "killed Run", "peer killed"),
    ("Its node is lost (time past the Lease's expiry)", "past expiry", "peer past expiry"),
]
TICKS = ["1 ms", "10 ms", "100 ms", "1 s", "10 s", "100 s"]
WIDTH, LEFT, DECADE, TOP, GROUP_HEIGHT, BAR = 720, 100, 115, 48, 76, 18
OURS, THEIRS = "#1a7f64", "#9aa4ae"


def can_draw(results: Series) -> bool:
    return all(ours in results and theirs in results for _, ours, theirs in GROUPS)


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{content}</text>'


def bar(y: int, name: str, ms: float, colour: str) -> list[str]:
    length = max(1.0, DECADE * math.log10(max(ms, 1)))
    return [
        text(LEFT - 8, y + 14, name, 'text-anchor="end"'),
        f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="{BAR}" fill="{colour}"/>',
        text(LEFT + length + 6, y + 14, duration(ms)),
    ]


def svg(results: Series) -> str:
    bottom = TOP + GROUP_HEIGHT * len(GROUPS)
    title = "Time until the next leader runs (median, logarithmic scale)"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="13" fill="#1f2328">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(16, 26, title, 'font-size="15" font-weight="bold"'),
    ]
    for number, label in enumerate(TICKS):
        x = LEFT + number * DECADE
        parts.append(f'<path d="M{x} {TOP}V{bottom}" stroke="#e6e9ec"/>')
        parts.append(text(x, bottom + 16, label, 'text-anchor="middle" fill="#59636e"'))
    for number, (label, ours, theirs) in enumerate(GROUPS):
        y = TOP + number * GROUP_HEIGHT
        parts.append(text(LEFT + 4, y + 14, label, 'font-weight="bold"'))
        parts += bar(y + 22, "leasehold", median(results[ours]), OURS)
        parts += bar(y + 24 + BAR, "client-go", median(results[theirs]), THEIRS)
    return "\n".join([*parts, "</svg>", ""])
