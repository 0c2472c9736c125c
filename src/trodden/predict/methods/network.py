"""A network with one hidden layer, which corrects the counts' score for each outcome. Trained by softmax over them.

Every product is a stack of small matrices, one for each history. Those run on one thread in the processor's cache, so a
result depends neither on the number of threads nor on what else is in the batch.
"""

import numpy as np

from trodden.kernels import in_threads
from trodden.predict.histories import Floats, Places
from trodden.predict.methods.base import Effort
from trodden.progress import announce

Weights = dict[str, Floats]
_BATCH, _EPOCHS, _MOST_STEPS, _WARM_UP = 128, 6, 700, 20
_RATE, _DECAY = 0.02, 4_000


def forward(weights: Weights, inputs: Floats, guess: Floats) -> tuple[Floats, Floats]:
    """The hidden units' values, and each outcome's probability."""
    hidden = weights["inner"] @ inputs
    hidden += weights["bias"][:, None]
    np.maximum(hidden, 0, out=hidden)
    scores = weights["outer"] @ hidden + guess
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return hidden, odds / odds.sum(axis=1, keepdims=True)


def gradients(weights: Weights, inputs: Floats, guess: Floats, truth: Places) -> Weights:
    """The slope of the mean cross-entropy."""
    hidden, error = forward(weights, inputs, guess)
    error[np.arange(len(truth)), truth] -= 1
    error /= len(truth)
    outer = (hidden @ error[:, :, None]).sum(axis=0)[:, 0]
    blame = np.multiply(hidden > 0, error[:, None], out=hidden)
    inner = (blame @ inputs.swapaxes(1, 2)).sum(axis=0) * weights["outer"][:, None]
    return {"inner": inner, "bias": blame.sum(axis=0).sum(axis=1) * weights["outer"], "outer": outer}


def train(inputs: Floats, guess: Floats, truth: Places, effort: Effort, rng: np.random.Generator) -> Weights:
    """Train a few networks apart and average their scores, which is one network with the hidden units of all.

    `inputs` is standardised in place, and the result takes raw inputs.
    """
    some = inputs[:: max(1, len(inputs) // 1_000)]
    centre, spread = some.mean(axis=(0, 2)), some.std(axis=(0, 2)) + 0.05
    inputs -= centre[:, None]
    inputs /= spread[:, None]
    members = in_threads(
        lambda own: _descend(inputs, guess, truth, effort.hidden_units, own), rng.spawn(effort.networks)
    )
    inner, bias, outer = (np.concatenate([each[name] for each in members]) for name in ("inner", "bias", "outer"))
    inner /= spread
    return {"inner": inner, "bias": bias - inner @ centre, "outer": outer / effort.networks}


def _descend(inputs: Floats, guess: Floats, truth: Places, units: int, rng: np.random.Generator) -> Weights:
    """Adam, with a falling rate and more weight decay for fewer examples."""
    start = rng.standard_normal((units, inputs.shape[1]), np.float32) / inputs.shape[1] ** 0.5
    weights = {"inner": start, "bias": np.zeros(units, np.float32), "outer": np.zeros(units, np.float32)}
    moments = {name: np.zeros((2, *each.shape), np.float32) for name, each in weights.items()}
    size = min(_BATCH, max(len(truth) // 50, 16))
    steps, decay = min(_MOST_STEPS, _EPOCHS * len(truth) // size + 1), min(1.0, _DECAY / len(truth))
    order = np.concatenate([rng.permutation(len(truth)) for _ in range(steps * size // len(truth) + 1)])
    for step, batch in enumerate(order[: steps * size].reshape(steps, size), 1):
        if step % 100 == 0:
            announce("Training the network", step / steps)
        rate = _RATE * min(1, step / _WARM_UP) * (1 - (step - 1) / steps)
        for name, slope in gradients(weights, inputs.take(batch, axis=0), guess[batch], truth[batch]).items():
            mean, square = moments[name]
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            weights[name] -= rate * (move + decay * weights[name])
    return weights
