"""From the manifest of an earlier format to today's, so that nothing else knows the old one."""

from __future__ import annotations

import sys
from typing import Any

from voteql.data.cells.quantities import read_quantity

_WORKBOOK_DAY = -2_209_075_200.0  # 1899-12-31, on which format 1 put a workbook's times of day


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    """It trusts nothing: a damaged manifest raises something, or gives one that is refused."""
    for migrate in _FROM_FORMAT[manifest["format"] - 1 :]:
        manifest = migrate(manifest)
    return manifest


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    schema = dict(manifest["schema"])
    for key in ("columns", "conditions", "voters", "measures"):
        probabilities = key == "voters" and schema["task"] == "classification"
        schema[key] = [_column_from_format_1(column, probabilities) for column in schema[key]]
    return manifest | {"format": 2, "schema": schema}


def _column_from_format_1(old: dict[str, Any], probabilities: bool) -> dict[str, Any]:
    """Format 1 kept numbers as they were written, and did not record which words were blanks."""
    column = {"name": old["name"], "kind": old["kind"]}
    match old["kind"]:
        case "ignored":
            return column | {"reason": old["reason"]}
        case "category":
            return column | {"levels": old["levels"]}
        case "date":
            return column | {
                "notation": old["notation"],
                "last_year": 2068,
                "lenient": True,
                "clock_day": _WORKBOOK_DAY,
            }
    # `12%` was 12, so 0.12 could be either of two things; only a probability was a hundredth.
    in_per_cent = old["unit"] == "%" and not probabilities
    return column | {
        "notation": old["notation"] or "point",
        "thousands": old["notation"] is not None,
        "unit": "" if old["unit"] == "%" else read_quantity(f"1 {old['unit']}").unit,
        "factors": [["%", 0.01 if probabilities else 1], ["-", -1]],
        "bare_sizes": [1 if in_per_cent else 0, sys.float_info.max],
        "lenient": True,
    }


_FROM_FORMAT = (_from_format_1,)
