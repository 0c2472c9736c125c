"""Lines made fit to show: short, printable, and without what would tell who sent them."""

import re

SAMPLE_LENGTH = 200
# The last group that matches is hidden, letter for letter, so that columns keep their places.
PRIVATE = [
    r"(?<![0-9A-Za-z])(?<![A-Za-z]/)([0-9]{1,3}(?:[._-][0-9]{1,3}){3}|[0-9]{1,3}(?:\.[0-9]{1,3}){2})(?![0-9])",
    r"(?<![0-9])([0-9]{1,3}(?:\.[0-9]{1,3}){3})",
    r"(?i)([0-9a-f:]*::[0-9a-f:]*|(?:[0-9a-f]{1,4}:){4,}[0-9a-f]*|\b(?:2[0-9a-f]{3}:[0-9a-f]{3,4}:)[0-9a-f:]*)",
    r"(?:(?:[?&]|\\u0026)[^ \t\"=&?]*=|\?(?=[^ \t\"=&]*(?:[ \t\"&]|$)))([^ \t\"&]*)",
    r"(?<=[ \t\",;])(?!(?:status|code|method|path|url|time|ts|at)=)[\w.-]+=([^ \t\"&]+)",
    r"([\w.+-]+(?:@|%40)[\w-]+\.[\w.-]+)",
    r"^([^\[{\"]*?)\[[0-9]{2}/",  # the client's name and the user's
    r"(?i)\"[\w-]*(?:user|user_?(?:id|name)|cookie|authorization|query|args)\" ?: ?\[?\"([^\"]*)",
    r"Mozilla/[0-9.]+([^\"\t]*)",
    r"([0-9]{6,})",
    r"(?<![\w-])((?=[\w-]*[0-9])(?=[\w-]*[A-Za-z])(?![0-9-]{10}T|[0-9]{1,2}m)[\w-]{8,})",
]


def shortened(text: str) -> str:
    """Text made fit for a terminal."""
    shown = "".join(letter if letter.isprintable() else "·" for letter in text[:SAMPLE_LENGTH])
    return shown + "…" * (len(text) > SAMPLE_LENGTH)


def hidden(line: str) -> str:
    """A line with `x` for each letter and digit of its addresses, user names, query values, agents and tokens."""
    line = line[: 10 * SAMPLE_LENGTH]
    letters = list(line)
    for pattern in PRIVATE:
        for found in re.finditer(pattern, line):
            letters[found.start(1) : found.end(1)] = re.sub(r"[^\W_]", "x", found[1])
    return "".join(letters)
