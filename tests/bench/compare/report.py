"""The tables and the chart of a folder of results."""

import json
import math
from collections.abc import Iterable
from pathlib import Path

from chart import chart
from figures import (
    FEWEST,
    Estimate,
    bootstrap,
    lead,
    per_hour,
    ratio,
    share_solved,
    total,
)
from server import Json

OURS = "overseer"
TOTALS = {
    "Wall, s": "seconds",
    "In the model, s": "model_seconds",
    "Requests": "requests",
    "Refused or cut off": "unanswered",
    "Tokens prefilled": "prefilled",
    "Cached": "cached",
    "Generated": "generated",
}


def paired_results(out: Path) -> dict[str, list[Json]]:
    """For each harness, ours first, its results for the tasks that all of them have."""
    found: dict[str, Json] = {}
    for path in sorted(
        out.glob("*/*/result.json"), key=lambda path: (path.parts[-3] != OURS, path)
    ):
        found.setdefault(path.parts[-3], {})[path.parent.name] = json.loads(path.read_text())
    shared = sorted(set.intersection(*map(set, found.values()))) if found else []
    if not shared:
        raise SystemExit(f"compare: {out}: no task has a result from every harness")
    return {name: [results[task] for task in shared] for name, results in found.items()}


def shown(estimate: Estimate, form: str) -> str:
    value, low, high = (
        "undefined" if math.isnan(number) else "∞" if math.isinf(number) else form.format(number)
        for number in estimate
    )
    return value if low == high else f"{value} ({low} to {high})"


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(heads) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, rule, *rows])


def outcomes(results: list[Json]) -> list[str]:
    return [
        f"{total(results, 'solved'):.0f}",
        shown(share_solved(results), "{:.0f}"),
        str(sum(result["claimed"] and not result["solved"] for result in results)),
        f"{total(results, 'timed_out'):.0f}",
    ]


def against(ours: list[Json], theirs: list[Json]) -> list[str]:
    return [
        shown(bootstrap(ratio, ours, theirs), "{:.2f}"),
        shown(bootstrap(lead, ours, theirs), "{:+.0f}"),
    ]


def report(out: Path) -> str:
    """Writes report.md and chart.svg in `out`, and returns the former."""
    results, setup = paired_results(out), json.loads((out / "setup.json").read_text())
    count = len(next(iter(results.values())))
    rates = {name: bootstrap(per_hour, column) for name, column in results.items()}
    versions = [
        f"{name} {json.loads((out / name / 'harness.json').read_text())['version']}"
        for name in results
    ]
    title = "Correct merges per hour"
    if setup["replay"]:
        title = "Replayed reference solutions per hour: the cost of a protocol, not a model's skill"
    subtitle = f"{setup['model']}; {setup['set']}, {setup['half']} half, n = {count}; "
    subtitle += "95% intervals" if count >= FEWEST else "too few tasks to put an interval on a rate"

    parts = [
        f"**{title}.** {subtitle}.",
        table(
            [
                "Harness",
                "Solved",
                "Solved, %",
                "Wrong, reported as success",
                "Out of time",
                "Per hour",
            ],
            (
                [name, *outcomes(column), shown(rates[name], "{:.1f}")]
                for name, column in results.items()
            ),
        ),
        table(
            ["Harness", *TOTALS],
            (
                [name, *(f"{total(c, key):,.0f}" for key in TOTALS.values())]
                for name, c in results.items()
            ),
        ),
    ]
    if OURS in results and len(results) > 1:
        peers = (
            [name, *against(results[OURS], column)]
            for name, column in results.items()
            if name != OURS
        )
        parts.append(
            table(["Overseer against", "Times as many per hour", "More tasks solved"], peers)
        )
    parts.append(
        f"A window of {setup['window']:,} tokens, {setup['seconds']:.0f} s a task, server flags "
        f"`{setup['flags']}`. Versions: {', '.join(versions)}."
    )
    bars = {
        name: (
            rates[name],
            f"{rates[name].value:.1f}; {total(column, 'solved'):.0f} of {count} solved",
        )
        for name, column in results.items()
    }
    (out / "chart.svg").write_text(chart(title, subtitle, bars))
    (out / "report.md").write_text("\n\n".join(parts) + "\n")
    return "\n\n".join(parts)
