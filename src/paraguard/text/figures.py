"""Numbers as people read them."""

import math
from collections.abc import Callable, Iterable

from paraguard.metrics.stats import Estimate

MISSING = "n/a"
MOST_LISTED = 5
Style = Callable[[float], str]


def percent(share: float) -> str:
    # Rounding must not turn "nearly none" or "nearly all" into none or all.
    decimals = 3 if 0 < min(abs(share), abs(1 - share)) < 0.0005 else 1
    return f"{share:z.{decimals}%}"


def score(value: float) -> str:
    """A figure such as net benefit, where 1 is perfect."""
    return f"{value:z.2f}"


def amount(number: float) -> str:
    """Three significant digits, or a whole number, without an exponent."""
    decimals = min(9, max(0, 2 - math.floor(math.log10(abs(number))))) if number else 0
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def dollars(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if usd >= 0.1 else f"${amount(usd)}"


def shown(value: float | None, style: Style = percent) -> str:
    return MISSING if value is None else style(value)


def interval(figure: Estimate, style: Style = percent) -> str:
    """Without the unit, which the value beside it carries."""
    if figure.low is None or figure.high is None:
        return ""
    return f"[{style(figure.low).strip('$%')}, {style(figure.high).strip('$%')}]"


def listed(items: Iterable[str], last: str = ", ") -> str:
    """Each item once, and of a long list only the first. `last` goes before the last one."""
    once = list(dict.fromkeys(items))
    if (rest := len(once) - MOST_LISTED) > 1:
        return f"{', '.join(once[:MOST_LISTED])} and {rest} more"
    return last.join(filter(None, [", ".join(once[:-1]), *once[-1:]]))
