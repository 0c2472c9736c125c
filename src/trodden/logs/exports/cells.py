"""What cells mean: nothing, an id, a number."""

import polars as pl

from trodden.errors import TroddenError
from trodden.logs.fields import only

EMPTY = ["", "NULL", "null", "nan", "NaN", "\\N", "#N/A", "<NA>", "(not set)", "(empty)", "undefined"]
MISSING = [*EMPTY, "-", "NA", "N/A", "n/a", "None"]
_NO_ID = [*MISSING, "-1", "none", "false", "00000000-0000-0000-0000-000000000000"]
_NO_ID += [spell(word) for word in ("anonymous", "guest", "unknown") for spell in (str.lower, str.title, str.upper)]
_SCIENTIFIC = r"^[0-9](?:[.,](?<digits>[0-9]+)[eE]\+?|[eE]\+)(?<power>[0-9]{2})$"
_SPREADSHEET_DIGITS = 15


def as_text(column: pl.Series, name: str) -> pl.Series:
    if column.dtype in (pl.Object, pl.Duration):
        raise TroddenError(f"the column '{name}' holds {column.dtype}, not text. Convert it first.")
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    text = column.cast(pl.String, strict=False)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text.str.strip_chars()


def unless(values: pl.Series, missing: list[str]) -> pl.Series:
    return only(values, ~values.is_in(missing)).alias(values.name)


def ids(values: pl.Series, zero_is_none: bool = False) -> pl.Series:
    """Ids without placeholders, without the mark of a device in Mixpanel, and without the `.0` of pandas."""
    return unless(_whole(values).str.strip_prefix("$device:"), _NO_ID + ["0"] * zero_is_none)


def _whole(values: pl.Series) -> pl.Series:
    return values.str.replace(r"^(-?[0-9]+)\.0$", "$1") if values.str.ends_with(".0").any() else values


def labels(values: pl.Series) -> pl.Series:
    """Names with one spelling for each accent and whole number, and no control characters."""
    if values.str.contains("[^ -~]").any():
        values = values.str.normalize("NFC").str.replace_all(r"\x1b\[[0-9;]*m", "").str.replace_all(r"\p{Cc}", " ")
    return _whole(values)


def zero_is_placeholder(values: pl.Series, devices: pl.Series | None) -> bool:
    """Whether 0 stands out: among long ids, or by having far more devices than any other id."""
    is_zero = values == "0"
    if not is_zero.any():
        return False
    if (values.filter(~is_zero).str.len_bytes().median() or 0) >= 6:  # type: ignore[operator]
        return True
    if devices is None:
        return False
    counts = pl.DataFrame({"id": values, "device": devices}).drop_nulls().group_by("id").n_unique()
    of_zero, of_others = (
        counts.filter((pl.col("id") == "0") == wanted)["device"].max() or 1 for wanted in (True, False)
    )
    return bool(of_zero > 3 * of_others)  # type: ignore[operator]


def refuse_rounded(values: pl.Series, name: str, may_be_times: bool) -> None:
    """A spreadsheet shows six digits of a long number and keeps fifteen, so different ids become one."""
    distinct = values.drop_nulls().unique(maintain_order=True)
    digits, power = distinct.str.extract_groups(_SCIENTIFIC).struct.unnest()
    lost = power.cast(pl.Int32) - digits.str.len_bytes().fill_null(0)
    rounded = distinct.filter((lost > 1) | (power.cast(pl.Int32) > _SPREADSHEET_DIGITS))
    if 2 * len(rounded) <= power.count():
        long = distinct.filter(distinct.str.contains(f"^[0-9]{{{_SPREADSHEET_DIGITS + 1},}}$"))
        is_padded = len(long) >= 8 and long.str.slice(_SPREADSHEET_DIGITS).str.contains("^0+$").all()
        rounded = long if is_padded and not may_be_times else long.clear()
    if len(rounded):
        raise TroddenError(
            f"a spreadsheet has rounded the ids in '{name}', as in {rounded[0]}, so different ones cannot be told"
            " apart. Give the original export, or import that column as text."
        )


def amounts(text: pl.Series) -> pl.Series:
    """Numbers as people write them: `1,234.50`, `1.234,50 €`, `$9`. The column shows what a lone comma is."""
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.count() < text.count():
        bare = (
            text.str.normalize("NFKC")
            .str.replace_all(r"^\(|−", "-")
            .str.replace_all(r"[\s'’)\p{Sc}]|^[A-Z]{3}|[A-Z]{3}$", "")
        )
        if bare.str.contains(r",(?:[0-9]{1,2}|[0-9]{4,})$|\.[0-9]{3}[.,]").any():
            bare = bare.str.replace_all(r"\.([0-9]{3})\b", "$1").str.replace(",", ".", literal=True)
        numbers = bare.str.replace_all(",", "", literal=True).cast(pl.Float64, strict=False)
    return only(numbers, numbers.is_finite())
