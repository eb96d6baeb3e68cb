"""DKT's network and its training step. The only module that needs JAX."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.errors import MissingExtraError

try:
    import jax
    import jax.numpy as jnp
    import optax
except ImportError:
    raise MissingExtraError("dkt", "JAX") from None

LANES, STEPS = 32, 32  # histories side by side, and how far back gradients reach
_WIDTH = 64
_DROPOUT = 0.4
_ITEM_PENALTY = 1e-3
_AVERAGING = 0.02  # predictions use a running mean of the weights, which is steadier
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.01, weight_decay=0.1))

State = tuple[jax.Array, jax.Array]  # the LSTM's output and its cell


class Batch(NamedTuple):
    """Each is steps by lanes."""

    symbols: NDArray[np.int32]  # by several
    item: NDArray[np.int32]
    result: NDArray[np.float32]  # NaN unless a review
    is_first: NDArray[np.bool_]


class Weights(NamedTuple):
    read: jax.Array  # for each symbol, one vector for meeting it and one for the result
    input: jax.Array
    recurrent: jax.Array
    gate_bias: jax.Array
    ask: jax.Array  # for each symbol, a vector and then a bias
    item_ease: jax.Array


class Trainer(NamedTuple):
    weights: Weights
    average: Weights
    optimiser: Any
    key: jax.Array


def blank_state() -> State:
    return jnp.zeros((LANES, _WIDTH)), jnp.zeros((LANES, _WIDTH))


def new_trainer(symbol_count: int, item_count: int) -> Trainer:
    normal = np.random.default_rng(0).normal
    arrays = (
        normal(0, 0.1, (symbol_count, 2 * _WIDTH)),
        normal(0, _WIDTH**-0.5, (_WIDTH, 4 * _WIDTH)),
        normal(0, _WIDTH**-0.5, (_WIDTH, 4 * _WIDTH)),
        np.repeat([0.0, 2.0, 0.0, 0.0], _WIDTH),  # start by remembering
        normal(0, 0.01, (symbol_count, _WIDTH + 1)),
        np.zeros(item_count),
    )
    weights = Weights._make(jnp.asarray(array.astype(np.float32)) for array in arrays)
    return Trainer(weights, weights, _OPTIMISER.init(weights), jax.random.key(0))


def _forward(
    weights: Weights, state: State, batch: Batch, kept: jax.Array
) -> tuple[State, jax.Array]:
    """Log-odds on each step's item before its answer is read, and after. `kept` is dropout."""

    def look_up(table: jax.Array) -> jax.Array:
        return jnp.sum(table[batch.symbols] * (batch.symbols > 0)[..., None], axis=-2)

    met, answered = jnp.split(look_up(weights.read), 2, axis=-1)
    inputs = met + answered * jnp.nan_to_num(2 * batch.result - 1)[..., None]

    def step(state: State, given: tuple[jax.Array, Any]) -> tuple[State, jax.Array]:
        drive, is_first = given
        before, cell = (jnp.where(is_first[:, None], 0, part) for part in state)
        admit, keep, show, new = jnp.split(drive + before @ weights.recurrent, 4, axis=-1)
        cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(admit) * jnp.tanh(new)
        after = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (after, cell), jnp.stack([before, after])

    drives = (inputs * kept[0]) @ weights.input + weights.gate_bias
    state, outputs = jax.lax.scan(step, state, (drives, batch.is_first))
    question = look_up(weights.ask)
    log_odds = jnp.sum(outputs.swapaxes(0, 1) * kept[1] * question[..., :-1], axis=-1)
    return state, log_odds + question[..., -1] + weights.item_ease[batch.item]


@jax.jit
def predict(weights: Weights, state: State, batch: Batch) -> tuple[State, jax.Array]:
    return _forward(weights, state, batch, jnp.ones(2))


@jax.jit
def train(trainer: Trainer, state: State, batch: Batch) -> tuple[Trainer, State]:
    key, dropping = jax.random.split(trainer.key)
    kept = jax.random.bernoulli(dropping, 1 - _DROPOUT, (2, LANES, _WIDTH)) / (1 - _DROPOUT)

    def loss(weights: Weights) -> tuple[jax.Array, State]:
        new_state, log_odds = _forward(weights, state, batch, kept)
        losses = optax.sigmoid_binary_cross_entropy(log_odds[0], jnp.nan_to_num(batch.result))
        losses += _ITEM_PENALTY * weights.item_ease[batch.item] ** 2
        return jnp.mean(losses * ~jnp.isnan(batch.result)), new_state

    gradient, state = jax.grad(loss, has_aux=True)(trainer.weights)
    steps, optimiser = _OPTIMISER.update(gradient, trainer.optimiser, trainer.weights)
    weights = optax.apply_updates(trainer.weights, steps)
    average = optax.incremental_update(weights, trainer.average, _AVERAGING)
    return Trainer(weights, average, optimiser, key), state
