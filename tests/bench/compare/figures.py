"""From results to figures with 95% intervals. Harnesses are compared on the same tasks only."""

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from server import Json

RESAMPLES = 10_000
FEWEST = 5  # with fewer tasks, resampling gives no interval worth the name


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def total(results: Sequence[Json], key: str) -> float:
    return float(sum(result[key] for result in results))


def per_hour(results: Sequence[Json]) -> float:
    solved = total(results, "solved")
    return 3600 * solved / total(results, "seconds") if solved else 0.0


def ratio(ours: Sequence[Json], theirs: Sequence[Json]) -> float:
    if per_hour(theirs):
        return per_hour(ours) / per_hour(theirs)
    return math.inf if per_hour(ours) else math.nan


def lead(ours: Sequence[Json], theirs: Sequence[Json]) -> float:
    return total(ours, "solved") - total(theirs, "solved")


def bootstrap(figure: Callable[..., float], *columns: Sequence[Json]) -> Estimate:
    """Draws tasks with replacement, the same ones from each column. A draw for which the figure is
    undefined counts against both ends."""
    dice, count, value = random.Random(0), len(columns[0]), figure(*columns)
    if count < FEWEST:
        return Estimate(value, value, value)
    draws = (dice.choices(range(count), k=count) for _ in range(RESAMPLES))
    drawn = [figure(*([column[i] for i in draw] for column in columns)) for draw in draws]
    lows = sorted(0 if math.isnan(one) else one for one in drawn)
    highs = sorted(math.inf if math.isnan(one) else one for one in drawn)
    return Estimate(value, lows[RESAMPLES // 40], highs[-1 - RESAMPLES // 40])


def share_solved(results: Sequence[Json]) -> Estimate:
    """In per cent, with Wilson's interval, which holds at none and at all."""
    z, count = 1.96, len(results)
    share = total(results, "solved") / count
    middle = share + z * z / (2 * count)
    reach = z * math.sqrt(share * (1 - share) / count + (z / (2 * count)) ** 2)
    scale = 100 / (1 + z * z / count)
    return Estimate(100 * share, max(middle - reach, 0) * scale, (middle + reach) * scale)
