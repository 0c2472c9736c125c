"""A visitor's country and network: from the address, offline, or as the input logs it."""

from functools import cache
from typing import TYPE_CHECKING, Any

import polars as pl

from trodden import cldr
from trodden.errors import FileError

if TYPE_CHECKING:
    from maxminddb import Reader

# Where MaxMind, DB-IP, IPinfo and ip-location-db put each field.
_COUNTRY_KEYS = (("country", "iso_code"), ("country_code",), ("country",), ("registered_country", "iso_code"))
_NETWORK_KEYS = (("autonomous_system_organization",), ("traits", "autonomous_system_organization"), ("as_name",))
_NO_COUNTRY = ("", "-", "xx", "zz", "t1", "a1", "a2", "o1", "eu", "ap", "(not set)", "unknown")
_OTHER_NAMES = {
    "uk": "GB",
    "usa": "US",
    "united states of america": "US",
    "russian federation": "RU",
    "czech republic": "CZ",
    "turkey": "TR",
    "the netherlands": "NL",
    "hong kong": "HK",
    "macao": "MO",
    "republic of korea": "KR",
    "korea, republic of": "KR",
    "viet nam": "VN",
    "myanmar": "MM",
    "palestine": "PS",
    "ivory coast": "CI",
}


def locate(addresses: pl.Series, geoip: str | None = None) -> pl.DataFrame:
    """The `country` (ISO 3166 alpha-2) and `network_name` of each address, or null.

    The country is the one that a regional registry gave the address's block to, unless the `.mmdb` file `geoip` knows
    better. Only such a file names networks.
    """
    from iptocc import country_code

    plain = addresses.cast(pl.String).fill_null("").str.strip_prefix("::ffff:").to_list()
    country = pl.Series(country_code(plain), dtype=pl.String).replace(["EU", "AP", "ZZ"], None)
    if geoip is None:
        return pl.DataFrame({"country": country, "network_name": country.clear(len(country))})
    database = _opened(geoip)
    records = [_record(database, address) for address in plain]
    known, network = (
        pl.Series([_field(record, keys) for record in records], dtype=pl.String)
        for keys in (_COUNTRY_KEYS, _NETWORK_KEYS)
    )
    return pl.DataFrame({"country": country_codes(known).fill_null(country), "network_name": network})


def country_codes(logged: pl.Series) -> pl.Series:
    """The alpha-2 code for each logged code or English name. A name that is not known stays as it is."""
    given = logged.cast(pl.String).str.strip_chars()
    name = given.str.to_lowercase().str.replace_all(" & ", " and ", literal=True).str.replace_all("’", "'")
    codes = _OTHER_NAMES | _codes_by_name() if (name.str.len_chars() > 2).any() else _OTHER_NAMES
    as_given = pl.when(name.str.len_chars() == 2).then(given.str.to_uppercase()).otherwise(given)
    code = pl.lit(name).replace_strict(codes, default=as_given, return_dtype=pl.String)
    return pl.select(pl.when(~name.is_in(_NO_COUNTRY)).then(code).alias(logged.name)).to_series()


@cache
def _codes_by_name() -> dict[str, str]:
    names = cldr.country_names().items()
    return {name.lower().replace(" & ", " and ").replace("’", "'"): code for code, name in names}


@cache
def _opened(path: str) -> "Reader":
    import maxminddb

    try:
        return maxminddb.open_database(path)
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}") from error
    except (maxminddb.InvalidDatabaseError, ValueError) as error:
        raise FileError(path, "is not a MaxMind database. Give --geoip an unpacked .mmdb file.") from error


def _record(database: "Reader", address: str) -> Any:
    try:
        return database.get(address)
    except ValueError:  # a host name, or an IPv6 address and an IPv4 database
        return None


def _field(record: Any, choices: tuple[tuple[str, ...], ...]) -> str | None:
    for keys in choices:
        value = record
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str) and value:
            return value
    return None
