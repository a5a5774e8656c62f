"""The argument checks of the llm family, which the numpy and numba_cuda backends share."""

from optest_backends.arguments import Array, require, require_indices

FP8_LARGEST = 448.0
"""float8_e4m3fn's largest value."""


def require_residual(x: Array, residual: Array, weight: Array) -> None:
    require(x.shape == residual.shape, f"x {x.shape} and residual {residual.shape} differ in shape")
    require(weight.ndim == 1 and weight.size and weight.shape == x.shape[-1:], "weight must match x's last axis")


def require_linear(x: Array, weight: Array) -> None:
    require(x.ndim == weight.ndim == 2, "x and weight must be matrices")
    require(x.shape[1] == weight.shape[1], f"the inner sizes {x.shape[1]} and {weight.shape[1]} differ")


def _require_caches(key_cache: Array, value_cache: Array) -> None:
    require(key_cache.ndim == 4, "a cache has the axes (pages, page_size, heads, d)")
    require(key_cache.shape == value_cache.shape, "the two caches differ in shape")


def require_paged(query: Array, key_cache: Array, value_cache: Array, page_table: Array, lengths: Array) -> None:
    _require_caches(key_cache, value_cache)
    pages, page_size, key_heads, d = key_cache.shape
    require(key_cache.size > 0, "the caches are empty")
    require(query.ndim == 3 and query.shape[2] == d, f"query must have the axes (b, heads, {d})")
    require(query.shape[1] % key_heads == 0, f"the heads are no multiple of the {key_heads} key heads")
    require(page_table.ndim == 2, "page_table must be a matrix")
    require(lengths.shape == query.shape[:1] == page_table.shape[:1], "each sequence needs its pages and its length")
    require_indices(page_table, 0, pages)
    require_indices(lengths, 0, page_table.shape[1] * page_size + 1)


def require_slots(key_cache: Array, value_cache: Array, key: Array, value: Array, slots: Array) -> None:
    _require_caches(key_cache, value_cache)
    shape = (*slots.shape, *key_cache.shape[2:])
    require(slots.ndim == 1 and key.shape == value.shape == shape, f"key and value must have the shape {shape}")
    require_indices(slots, -1, key_cache.shape[0] * key_cache.shape[1])


def require_experts(logits: Array, k: int) -> None:
    require(logits.ndim == 2 and 1 <= k <= logits.shape[1], "k must lie between 1 and the number of experts")


def block_counts(x: Array, block_rows: int, block_columns: int) -> tuple[int, int]:
    require(x.ndim == 2 and min(block_rows, block_columns) > 0, "x must be a matrix, and a block may not be empty")
    return -(-x.shape[0] // block_rows), -(-x.shape[1] // block_columns)


def require_scales(x: Array, weight: Array, x_scale: Array, weight_scale: Array, bias: Array) -> None:
    require_linear(x, weight)
    require(x_scale.shape == x.shape[:1], "x_scale needs an element for each row of x")
    require(weight_scale.shape == bias.shape == weight.shape[:1], "each row of weight needs a scale and a bias")


def int4_group_size(x: Array, packed: Array, scale: Array, zero_point: Array) -> int:
    require(x.ndim == packed.ndim == scale.ndim == 2, "x, packed and scale must be matrices")
    require(x.shape[1] == 2 * packed.shape[1], "packed needs a byte for each two columns of x")
    require(scale.shape == zero_point.shape and len(scale) == len(packed), "each row needs its scales and zero points")
    require(scale.shape[1] and packed.shape[1] % scale.shape[1] == 0, "each group needs the same number of bytes")
    return int(x.shape[1] // scale.shape[1])
