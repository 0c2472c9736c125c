"""The options that decide what a store keeps, which it remembers from one addition to the next."""

import hashlib
import json
from dataclasses import replace

from trodden.errors import TroddenError
from trodden.ingest.rules import Rules, flag
from trodden.options import ReadOptions
from trodden.store.manifest import Store

FIXED_OPTIONS = ("keep_param", "keep_ids")
"""They name pages, so the first addition fixes them."""


def for_adding(store: Store, given: ReadOptions, key: bytes) -> ReadOptions:
    """The options given, with the store's. A newly excluded network joins the earlier ones, sealed with the key."""

    def sealed(text: bytes) -> bytes:
        return bytes(a ^ b for a, b in zip(text, hashlib.shake_256(key + b"options").digest(len(text)), strict=True))

    if not store.logs:
        store.options = {name: sorted(getattr(given, name)) for name in FIXED_OPTIONS}
    _refuse_other_names(store, given)
    earlier = json.loads(sealed(bytes.fromhex(store.sealed))) if store.sealed else []
    excluded = tuple(dict.fromkeys([*earlier, *given.exclude_client]))
    options = replace(given, exclude_client=excluded, **{name: store.options[name] for name in FIXED_OPTIONS})
    store.sealed = sealed(json.dumps(excluded).encode()).hex()
    store.options["exclude_client"] = _labels(options)
    return options


def check_for_reading(store: Store, given: ReadOptions) -> list[str]:
    """Refuse other names for pages, and give a warning for an exclusion that no addition has applied."""
    _refuse_other_names(store, given)
    if set(_labels(given)) <= set(store.options["exclude_client"]):
        return []
    return [
        "--exclude-client is not applied to the lines already stored, which hold no addresses. Give it to "
        f"`trodden add` for later lines, and erase earlier ones with: trodden forget {store.folder} --client ADDRESS"
    ]


def _labels(options: ReadOptions) -> list[str]:
    return sorted(Rules(options).shown_options().get("exclude_client", []))


def _refuse_other_names(store: Store, given: ReadOptions) -> None:
    for name in FIXED_OPTIONS:
        if (asked := getattr(given, name)) and sorted(asked) != store.options[name]:
            fixed = ", ".join(store.options[name]) or "none"
            raise TroddenError(
                f"{flag(name)} was fixed by this store's first `trodden add`: {fixed}. The store keeps no ids or "
                "dropped query values to apply another to. Leave it out, or start a new store."
            )
