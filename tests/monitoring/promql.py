"""Finds names in a query that match nothing.

Prometheus takes an unknown metric or label for an empty one, so a misspelt alert is valid and
never fires. Hence each selector is asked for by itself, outside the operators around it.
"""

import re

from monitors import Prometheus

STRING = r'"(?:[^"\\]|\\.)*"'
MATCHER = re.compile(rf"(\w+)\s*(=~|!~|!=|=)\s*({STRING})")
# At each place the first choice that fits wins, so only the last can be a metric.
TOKEN = re.compile(
    rf"""
      \b(?:by|without|on|ignoring|group_left|group_right) \s* \( (?P<labels>[^)]*) \)
    | \b(?:and|or|unless|bool|offset|group_left|group_right)\b
    | \w+ (?= \s* (?:\(|by\b|without\b) )
    | \d[\w.]*
    | {STRING}
    | (?P<selector> (?P<metric>[\w:]+) (?:\s*\{{[^}}]*\}})? | \{{[^}}]*\}} )
    """,
    re.VERBOSE,
)


def check_names(prometheus: Prometheus, query: str) -> None:
    """Fails unless the query is valid, and each metric, label and value in it has series."""
    prometheus.series(query)
    tokens = list(TOKEN.finditer(query))
    selected = []
    for token in (token for token in tokens if token["selector"]):
        series = prometheus.series(token["selector"])
        assert series, f"nothing matches {token['selector']}"
        selected += series
        # A selector still matches with a wrong name in a negation, or in one choice of several.
        for label, operator, value in MATCHER.findall(token["selector"]):
            for choice in value[1:-1].split("|"):
                alone = f'{token["metric"] or ""}{{{label}=~"{choice}", {label}!=""}}'
                assert operator == "=" or prometheus.series(alone), f"nothing matches {alone}"
    assert selected, f"{query} selects nothing"
    for token in tokens:
        for label in re.findall(r"\w+", token["labels"] or ""):
            assert any(label in labels for labels in selected), f"no label {label} in {query}"
