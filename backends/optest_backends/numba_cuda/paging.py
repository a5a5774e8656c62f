"""A paged cache of keys and values: writing to it, and attending to it."""

from typing import Any

from optest_backends import llm_shapes
from optest_backends.arguments import Array
from optest_backends.numba_cuda.base import forward
from optest_backends.numba_cuda.devmath import INF, like
from optest_backends.numba_cuda.gathers import PerElement, coordinates
from optest_backends.numba_cuda.memory import Tensor, compute_type, download, load, upload
from optest_backends.numba_cuda.rows import rows_along
from optest_backends.numba_cuda.runtime import Kernel, cuda, device
from optest_backends.numba_cuda.softmax import softmax_of


@device
def _cached_at(table: Any, sizes: Any, sequence: Any, head: Any, token: Any) -> Any:
    """Where the vector that `head` uses for this token starts, in either cache."""
    heads, tokens, page_size, key_heads, d = sizes
    page = load(table, (sequence * tokens + token) // page_size)
    return ((page * page_size + token % page_size) * key_heads + head // (heads // key_heads)) * d


@PerElement
@device
def _scores(index: Any, query: Any, keys: Any, table: Any, lengths: Any, sizes: Any, scale: Any) -> Any:
    heads, tokens, _, _, d = sizes
    sequence, head, token = coordinates(index, heads, tokens)
    if token >= lengths[sequence]:
        return like(scale, -INF)
    start, part = _cached_at(table, sizes, sequence, head, token), like(scale, 0)
    for column in range(d):
        part += load(query, (sequence * heads + head) * d + column) * load(keys, start + column)
    return part * scale


@PerElement
@device
def _attended(index: Any, weights: Any, values: Any, table: Any, lengths: Any, sizes: Any, zero: Any) -> Any:
    heads, tokens, _, _, d = sizes
    sequence, head, column = coordinates(index, heads, d)
    part = zero
    for token in range(load(lengths, sequence)):
        weight = weights[(sequence * heads + head) * tokens + token]
        part += weight * load(values, _cached_at(table, sizes, sequence, head, token) + column)
    return part


@forward("paged_attention")
def paged_attention(
    query: Array, key_cache: Array, value_cache: Array, page_table: Array, lengths: Array, *, scale: float | None
) -> Tensor:
    llm_shapes.require_paged(query, key_cache, value_cache, page_table, lengths)
    (batch, heads, d), kind = query.shape, compute_type(query.dtype)
    tokens = page_table.shape[1] * key_cache.shape[1]
    paging = upload(page_table).data, upload(lengths).data, (heads, tokens, *key_cache.shape[1:])
    factor = kind(d**-0.5 if scale is None else scale)
    scores = _scores((batch, heads, tokens), kind, upload(query).data, upload(key_cache).data, *paging, factor)
    weights = softmax_of(rows_along(scores.shape, [2]), scores, kind, masked=True)
    return _attended(query.shape, query.dtype, weights.data, upload(value_cache).data, *paging, kind(0))


@Kernel
def _write(cache: Any, new: Any, slots: Any, count: Any, width: Any) -> None:
    for index in range(cuda.grid(1), count, cuda.gridsize(1)):
        slot = slots[index // width]
        if slot >= 0:
            cache[slot * width + index % width] = new[index]


@forward("kv_cache_write")
def kv_cache_write(key_cache: Array, value_cache: Array, key: Array, value: Array, slots: Array) -> None:
    llm_shapes.require_slots(key_cache, value_cache, key, value, slots)
    for cache, new in ((key_cache, key), (value_cache, value)):
        on_device = upload(cache)
        _write.over(new.size, on_device.data, upload(new).data, upload(slots).data, new.size, new[:1].size)
        cache[...] = download(on_device)
