"""A bar for each harness, with its interval, as SVG."""

from html import escape

from figures import Estimate

WIDTH, LEFT, BARS, TOP, ROW = 760, 130, 440, 66, 34


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def chart(title: str, subtitle: str, bars: dict[str, tuple[Estimate, str]]) -> str:
    """`bars` has an estimate and its label for each name. The first is in colour."""
    height = TOP + ROW * len(bars) + 10
    scale = BARS / (max(estimate.high for estimate, _ in bars.values()) or 1)
    style = 'font-family="sans-serif" font-size="13" fill="#1f2328"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" {style}>',
        f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="#fff"/>',
        text(12, 24, title, 'font-size="15" font-weight="bold"'),
        text(12, 44, subtitle, 'font-size="12" fill="#59636e"'),
    ]
    for row, (name, (estimate, label)) in enumerate(bars.items()):
        y = TOP + ROW * row + 11
        value, low, high = (number * scale for number in estimate)
        colour = "#afb8c1" if row else "#4493f8"
        parts += [
            text(LEFT - 8, y + 4, name, 'text-anchor="end"'),
            f'<rect x="{LEFT}" y="{y - 11}" width="{value:.1f}" height="22" fill="{colour}"/>',
            text(LEFT + high + 8, y + 4, label),
        ]
        if low < high:
            whisker = f"M{LEFT + low:.1f} {y - 5}v10m0-5H{LEFT + high:.1f}m0-5v10"
            parts.append(f'<path d="{whisker}" stroke="#1f2328" fill="none"/>')
    return "\n".join([*parts, "</svg>\n"])
