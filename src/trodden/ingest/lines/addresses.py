"""Client addresses: who is the same client, and on what kind of network."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Network, ip_network
from socket import AF_INET6, inet_pton
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.ingest.bots.bot_ranges import BotRanges
from trodden.ingest.lines.countries import locate
from trodden.store.schema import NETWORK

_PRIVATE = (
    *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8", "169.254.0.0/16"),
    *("::1/128", "fe80::/10", "fc00::/7"),
)
_CLOUDFLARE = (
    *("173.245.48.0/20", "103.21.244.0/22", "103.22.200.0/22", "103.31.4.0/22", "141.101.64.0/18", "108.162.192.0/18"),
    *("190.93.240.0/20", "188.114.96.0/20", "197.234.240.0/22", "198.41.128.0/17", "162.158.0.0/15", "104.16.0.0/13"),
    *("104.24.0.0/14", "172.64.0.0/13", "131.0.72.0/22", "2400:cb00::/32", "2606:4700::/32", "2803:f800::/32"),
    *("2405:b500::/32", "2405:8100::/32", "2a06:98c0::/29", "2c0f:f248::/32"),
)
CLIENT_COLUMNS = ("address", "subnet", "network", "country", "network_name", "in_ranges")
_MOST_MEMBERS = 2**16
_NO_ADDRESS = bytes(16)
_IPV4_MAPPED = 0xFFFF << 32
Halves = NDArray[np.uint64]


def address_ranges(networks: Iterable[str]) -> list[tuple[int, int]]:
    """Each network's first address and mask, as 128-bit numbers with IPv4 mapped into IPv6."""
    ranges = []
    for text in networks:
        try:
            network = ip_network(text.strip(), strict=False)
        except ValueError:
            raise TroddenError(f"{text!r} is not an address or a network such as 192.0.2.0/24.") from None
        start = int(network.network_address) | (_IPV4_MAPPED if isinstance(network, IPv4Network) else 0)
        ranges.append((start, 2**128 - network.num_addresses))
    return ranges


def _within(addresses: Halves, networks: Iterable[str]) -> NDArray[np.bool_]:
    found = np.zeros(addresses.shape[1], bool)
    for start, mask in address_ranges(networks):
        high, low = (addresses[half] & part for half, part in enumerate(divmod(mask, 2**64)))
        found |= (high == start >> 64) & (low == start % 2**64)
    return found


def _as_numbers(texts: pl.Series) -> Halves:
    """The high and low halves of each address, or zeros for what is none."""
    octets = texts.str.splitn(".", 4).struct.unnest().cast(pl.UInt8, strict=False).cast(pl.UInt64)
    ipv4 = ((octets[:, 0] * 256 + octets[:, 1]) * 256 + octets[:, 2]) * 256 + octets[:, 3] + _IPV4_MAPPED
    halves = np.stack([np.zeros(len(texts), np.uint64), ipv4.fill_null(0).to_numpy()])
    places = texts.str.contains(":", literal=True).arg_true()
    packed = b"".join(map(_packed, texts[places].to_list()))
    halves[:, places.to_numpy()] = np.frombuffer(packed, ">u8").reshape(-1, 2).T
    return halves


def _packed(text: str) -> bytes:
    try:
        return inet_pton(AF_INET6, text)
    except (OSError, ValueError):
        return _NO_ADDRESS


class Networks(NamedTuple):
    """Some networks, as the pseudonyms that their clients' requests have."""

    addresses: pl.Series
    subnets: pl.Series

    @property
    def holds(self) -> pl.Expr:
        known = [
            pl.col(name).is_in(each.implode())
            for name, each in zip(("address", "subnet"), self, strict=True)
            if len(each)
        ]
        return pl.any_horizontal(known).fill_null(False) if known else pl.lit(False)


@dataclass(frozen=True)
class Identities:
    """Turns clients and agents into numbers. With a key they are the same in every run, and cannot be guessed."""

    key: bytes | None = None
    excluded: Sequence[str] = ()
    geoip: str | None = None
    ranges: BotRanges = field(default_factory=BotRanges)

    def pseudonyms(self, texts: pl.Series) -> pl.Series:
        if self.key is None:
            return texts.fill_null("").hash()
        keyed = hashlib.blake2b(key=self.key, digest_size=8)

        def digest(text: bytes) -> bytes:
            state = keyed.copy()
            state.update(text)
            return state.digest()

        return pl.Series(np.frombuffer(b"".join(map(digest, texts.fill_null("").cast(pl.Binary).to_list())), "<u8"))

    def of_peers(self, clients: pl.Series) -> pl.DataFrame:
        """Give each client's `address` (a pseudonym of it, or of its /64), `CLIENT_COLUMNS` and `is_address`."""
        text = pl.col("text")
        bare = text.str.to_lowercase().str.replace(r"^(?:\[(.*)\](?::\d+)?|([^:]*):\d+|(.*\.\d+):\d+)$", "$1$2$3")
        texts = clients.fill_null("").to_frame("text")
        if (places := texts["text"].str.contains(r"[^0-9.]").arg_true()).len():
            odd = texts[places].select(bare.str.replace("%.*", "").replace("localhost", "127.0.0.1"))
            texts = texts["text"].scatter(places, odd.to_series()).to_frame()
        halves = _as_numbers(texts["text"])
        networks = [_within(halves, each) for each in (self.excluded, _CLOUDFLARE, _PRIVATE)]
        high, low = pl.lit(pl.Series(halves[0])), pl.lit(pl.Series(halves[1]))
        identity = pl.when(high > 0).then("/64 " + high.cast(pl.String)).when(low > 0).then(low.cast(pl.String))
        wide = pl.when(high > 0).then("/48 " + (high // 2**16).cast(pl.String))
        block = wide.when(low > 0).then("/24 " + (low // 2**8).cast(pl.String)).otherwise(text)
        in_ranges = np.zeros(len(texts), np.uint64)
        for number, each in enumerate(self.ranges.networks):
            in_ranges |= _within(halves, each).astype(np.uint64) << np.uint64(number)
        return pl.DataFrame(
            {
                "subnet": self.pseudonyms(texts.select(block).to_series()),
                **locate(texts["text"], self.geoip).cast(pl.Categorical).to_dict(),
                "address": self.pseudonyms(texts.select(identity.otherwise(text)).to_series()),
                "network": pl.Series(np.select(networks, [3, 2, 1], 0), dtype=pl.UInt8).cat.to(NETWORK),
                "in_ranges": in_ranges,
                "is_address": halves.any(axis=0),
                "is_private": networks[2],
            }
        )

    def networks(self, texts: Sequence[str]) -> Networks:
        """A narrow network is known by each of its addresses, and a wide one by each of its subnets."""
        members: dict[str, list[str]] = {"address": [], "subnet": []}
        for text in texts:
            network = ip_network(text.strip(), strict=False)
            steps = (1, 2**8) if network.version == 4 else (2**64, 2**80)
            if network.num_addresses > _MOST_MEMBERS * steps[1]:
                raise TroddenError(f"{text} is too wide. The widest networks are a /8, and a /32 of IPv6.")
            is_wide = network.num_addresses > _MOST_MEMBERS * steps[0]
            offsets = range(0, network.num_addresses, steps[is_wide])
            members["subnet" if is_wide else "address"] += (str(network[offset]) for offset in offsets)
        found = (
            self.of_peers(pl.Series(each))[name] if each else pl.Series(dtype=pl.UInt64)
            for name, each in members.items()
        )
        return Networks(*found)

    def of_forwarded(self, headers: pl.Series) -> pl.DataFrame:
        """The `CLIENT_COLUMNS` of the first public address in each header; null where there is none."""
        hop = pl.col("hop").str.extract_all(r"[0-9A-Fa-f\[:][^\s,;\"=+]*[.:][^\s,;\"+]*")
        hops = headers.to_frame("hop").with_row_index().with_columns(hop).explode("hop")
        public = hops.hstack(self.of_peers(hops["hop"])).filter("is_address", ~pl.col("is_private"))
        every = pl.DataFrame({"index": np.arange(len(headers), dtype=np.uint32)})
        first = public.unique("index", keep="first", maintain_order=True)
        return every.join(first, on="index", how="left", maintain_order="left").select(CLIENT_COLUMNS)
