"""Next-page accuracy beside a GRU and a small transformer. They need PyTorch, which no extra installs."""

import copy
import time
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import groupby

import numpy as np

from benchmarks.harness import MissingError, real_lists
from trodden import NextPage, Sessions

COLUMNS = "Data", "Model", "Hit@1", "Hit@3", "Seconds to fit"
WIDTH, LONGEST, BATCH, MOST_EPOCHS, PATIENCE = 64, 100, 64, 40, 3
Lists = list[list[str]]


def run() -> Iterator[tuple[str, ...]]:
    if not find_spec("torch"):
        raise MissingError("it needs PyTorch: pip install torch.")
    yield from compared("17 pages, long repetitive visits (simulated)", repetitive_visits())
    yield from compared("NASA", real_lists("nasa"))


def repetitive_visits(count: int = 6_000, pages: int = 17, seed: int = 0) -> Lists:
    """Each visit has its own favourite pages, and often does again what it did after this page before."""
    rng = np.random.default_rng(seed)
    links = rng.dirichlet(np.full(pages, 0.5), pages) * (1 - np.eye(pages))
    visits = []
    for _ in range(count):
        liking, habits = rng.dirichlet(np.full(pages, 0.3)) + 0.005, {}
        visit = [rng.choice(pages, p=liking / liking.sum())]
        for _ in range(rng.geometric(1 / 20)):
            odds = links[page := visit[-1]] * liking
            repeats = page in habits and rng.random() < 0.3
            habits[page] = habits[page] if repeats else rng.choice(pages, p=odds / odds.sum())
            visit.append(habits[page])
        visits.append([f"/p{page}" for page in visit])
    return visits


def compared(name: str, lists: Lists) -> Iterator[tuple[str, ...]]:
    """The first 80% of visits train. The networks stop early on the last tenth of those."""
    folded = ([page for page, _ in groupby(visit)][:LONGEST] for visit in lists)
    visits = [visit for visit in folded if len(visit) > 1]
    train, test = visits[: len(visits) * 4 // 5], visits[len(visits) * 4 // 5 :]
    clicks = [page for visit in test for page in visit[1:]]
    for model, fit in {"Trodden": _ours, "GRU": _gru, "Transformer": _transformer}.items():
        start = time.perf_counter()
        guess = fit(train)
        seconds, guesses = time.perf_counter() - start, guess(test)
        hits = (np.mean([page in top[:k] for page, top in zip(clicks, guesses, strict=True)]) for k in (1, 3))
        yield name, model, *(f"{each:.3f}" for each in hits), f"{seconds:.1f}"


def _ours(train: Lists):
    model = NextPage().fit(Sessions.from_lists(train))
    return lambda visits: model.predict([visit[:at] for visit in visits for at in range(1, len(visit))])


def _gru(train: Lists):
    from torch import nn

    layer = nn.GRU(WIDTH, WIDTH, batch_first=True)
    return _fitted(train, [layer], lambda inputs: layer(inputs)[0])


def _transformer(train: Lists):
    from torch import nn

    places = nn.Embedding(LONGEST, WIDTH)
    block = nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, batch_first=True, norm_first=True)
    layers = nn.TransformerEncoder(block, 2, enable_nested_tensor=False)

    def encode(inputs):
        future = nn.Transformer.generate_square_subsequent_mask(inputs.shape[1])
        return layers(inputs + 0.3 * places.weight[: inputs.shape[1]], future, is_causal=True)

    return _fitted(train, [places, layers], encode)


def _fitted(train: Lists, layers, encode):
    import torch
    from torch import nn

    torch.manual_seed(0)
    names = ["", "?", *sorted({page for visit in train for page in visit})]
    number = {page: n for n, page in enumerate(names)}
    embed, drop, out = nn.Embedding(len(names), WIDTH), nn.Dropout(0.2), nn.Linear(WIDTH, len(names))
    model = nn.ModuleList([embed, drop, out, *layers])

    def padded(visits):
        rows = [torch.tensor([number.get(page, 1) for page in visit]) for visit in visits]
        return nn.utils.rnn.pad_sequence(rows, batch_first=True)

    def scores(tokens):
        """As in Trodden, the page that is open is no guess."""
        return out(drop(encode(drop(embed(tokens[:, :-1]))))).scatter(2, tokens[:, :-1, None], -1e4)

    def loss(tokens):
        return nn.functional.cross_entropy(scores(tokens).transpose(1, 2), tokens[:, 1:], ignore_index=0)

    cut = len(train) * 9 // 10
    by_length, held = sorted(train[:cut], key=len), padded(train[cut:])
    batches = [padded(by_length[at : at + BATCH]) for at in range(0, cut, BATCH)]
    optimiser, losses = torch.optim.AdamW(model.parameters(), 3e-3), []
    while len(losses) < MOST_EPOCHS and (not losses or len(losses) - np.argmin(losses) <= PATIENCE):
        model.train()
        for at in torch.randperm(len(batches)):
            optimiser.zero_grad()
            loss(batches[at]).backward()
            optimiser.step()
        model.eval()
        with torch.no_grad():
            losses.append(loss(held.masked_fill(held == 1, 0)).item())
        if losses[-1] == min(losses):
            best = copy.deepcopy(model.state_dict())
    model.load_state_dict(best)

    @torch.no_grad()
    def guess(visits):
        tops = (scores(padded([visit]))[0, :, 2:].topk(3).indices + 2 for visit in visits)
        return [[names[n] for n in row] for top in tops for row in top.tolist()]

    return guess
