"""Write src/trodden/cldr/names.json from Babel, whose 36 MB are too much to install for so few names."""

import json
from pathlib import Path

from babel import Locale
from babel.core import get_cldr_version, get_global

LANGUAGES = (
    "bg ca cs da de el en es et fi fr he hr hu id is it ja ko lt lv nb nl pl pt ro ru sk sl sr sr_Latn sv th tr uk zh"
)
TARGET = Path(__file__).parents[1] / "src/trodden/cldr/names.json"


def month_numbers(language):
    months = Locale.parse(language).months
    forms = [months[use][width] for use in ("format", "stand-alone") for width in ("wide", "abbreviated")]
    return {name.casefold().rstrip("."): number for form in forms for number, name in form.items()}


def zones_of(language):
    likely, countries = get_global("likely_subtags"), get_global("zone_territories")
    return sorted(zone for zone in countries if likely.get(f"und_{countries[zone]}", "").split("_")[0] == language)


tables = {
    "source": f"Unicode CLDR {get_cldr_version()}, by way of Babel. Copyright Unicode, Inc.; see LICENSE.",
    "countries": {code: name for code, name in Locale("en").territories.items() if code.isalpha()},
    "months": {language: month_numbers(language) for language in LANGUAGES.split()},
    "zones": {language: zones_of(language) for language in LANGUAGES.split()},
}
TARGET.write_text(json.dumps(tables, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
