"""When browsers' versions came out, to tell how old a browser is at a line's date."""

import numpy as np
import polars as pl

_CHROME = {1: 2008.9, 4: 2010.1, 10: 2011.2, 24: 2013.0, 40: 2015.05, 56: 2017.1, 72: 2019.1, 88: 2021.05, 94: 2021.7}
_CHROME |= {109: 2023.0, 120: 2023.95, 132: 2025.05, 140: 2025.7}
_FIREFOX = {1: 2004.85, 3: 2008.45, 4: 2011.2, 5: 2011.45, 18: 2013.0, 35: 2015.0, 51: 2017.05, 65: 2019.1, 72: 2020.0}
_FIREFOX |= {85: 2021.05, 109: 2023.05, 128: 2024.5, 143: 2025.7}
_RELEASES = {
    "Android": {2: 2010.0, 4: 2012.0, 5: 2014.9, 14: 2023.8},
    "Chrome": _CHROME,
    "Chromium": _CHROME,
    "Edge": {12: 2015.55, 18: 2018.85, 79: 2020.05} | {each: year for each, year in _CHROME.items() if each > 79},
    "Firefox": _FIREFOX,
    "Internet Explorer": {4: 1997.7, 6: 2001.65, 7: 2006.8, 8: 2009.2, 9: 2011.2, 10: 2012.8, 11: 2013.8},
    "Opera": {9: 2006.45, 12: 2012.45, 15: 2013.5, 58: 2019.05, 95: 2023.1, 116: 2025.0},
    "Safari": {3: 2007.8, 5: 2010.45, 6: 2012.55, 7: 2013.75, 18: 2024.7, 26: 2025.7, 27: 2026.7},
    "Samsung Internet": {4: 2016.1, 10: 2019.65, 20: 2023.1, 27: 2024.85},
    "Yandex Browser": {13: 2013.5, 25: 2025.5},
}
"""Version: year. Versions between are spread evenly, and later ones keep the last pace."""
_LASTS_LONGER = {"Internet Explorer": 3, "Safari": 1, "Android": 2, "Samsung Internet": 1}
"""A browser that comes with its system is updated as seldom."""
_SECONDS_A_YEAR = 365.2425 * 86_400


def years_behind(browser: pl.Series, version: pl.Series, second: pl.Series) -> pl.Series:
    """How long each version had been out at its moment, less its browser's usual lag. Null for unknown browsers."""
    found = np.full(len(browser), np.nan)
    for name, releases in _RELEASES.items():
        places = (browser == name).arg_true()
        versions, years = (np.array(list(each), float) for each in (releases, releases.values()))
        pace = (years[-1] - years[-2]) / (versions[-1] - versions[-2])
        own = version[places].cast(pl.Float64).to_numpy()
        released = np.interp(own, versions, years) + np.maximum(own - versions[-1], 0) * pace
        now = 1970 + second[places].to_numpy() / _SECONDS_A_YEAR
        found[places.to_numpy()] = now - released - _LASTS_LONGER.get(name, 0)
    return pl.Series(found, nan_to_null=True)
