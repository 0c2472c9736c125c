"""Fitted directories as JSON, and as a page to browse."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from trodden.display import document
from trodden.output import write_folder

if TYPE_CHECKING:
    from trodden.directories.estimator import Directories

TOP_HOSTS = 20
PAGE = "directories.html"


def summary(model: "Directories") -> dict[str, Any]:
    methods = model.scores_.rows_by_key("method", named=True, unique=True)
    for method, figures in methods.items():
        figures["settings"] = model.settings_.get(method, {})
        figures["curve"] = model.curve_.filter(method=method).drop("method").to_dicts()
    return {
        "methods": methods,
        "best": model.method_,
        "recommended": model.recommended_,
        "verdict": model.verdict_,
        **model.mapping_,
        "communities": model.communities_.to_dicts(),
        "unmapped": model.unmapped_.head(TOP_HOSTS).to_dicts(),
        "inferred": model.inferred_.head(TOP_HOSTS).to_dicts(),
        "attribution": model.attribution_,
        "warnings": model.warnings_,
        "notes": model.notes_,
    }


def write(model: "Directories", folder: Path) -> Path:
    whole, trees = summary(model), model.trees_.with_columns(pl.col("share", "lift").round_sig_figs(4))
    for community in whole["communities"]:
        community["tree"] = trees.filter(community=community["community"]).drop("community").to_dicts()
    shown = pl.concat([model.trees_["path"], model.popular_["path"], model.single_["path"]]).unique()
    whole["popular"], whole["single"] = model.popular_.to_dicts(), model.single_.to_dicts()
    whole["inferred"] = model.inferred_.to_dicts()
    whole["sites"] = model.sites_.filter(pl.col("category").is_in(shown.implode())).to_dicts()
    text = json.dumps(whole, ensure_ascii=False, allow_nan=False)
    write_folder(folder, {"directories.json": text + "\n", PAGE: document(model)})
    return folder / PAGE
