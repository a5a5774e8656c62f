"""Arrays that round every step to the digits of a half type, and keep the range of float32."""

import numpy as np

SELECTIONS = (np.maximum, np.minimum)


class Attr(float):
    """A number that a kernel gets as a float32 argument, such as eps or a bound. It is not rounded further."""


def round_digits(values, digits):
    """To the nearest number of `digits` significant bits. A finite value stays finite."""
    fraction, exponent = np.frexp(values)
    rounded = np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits)
    return np.where(np.isinf(rounded), values, rounded)


def _is_single(values):
    return getattr(values, "dtype", None) == np.float32


class Stepwise(np.ndarray):
    """float32 whose ufuncs round their results and their Python floats. Python integers are counts, and stay exact.

    A ufunc's `reduce` or `accumulate` is one step, so it works in float32. `np.asarray` gives an ordinary array.
    """

    digits: int

    @classmethod
    def of(cls, values):
        return round_digits(np.asarray(values), cls.digits).view(cls) if _is_single(values) else values

    def _operand(self, value):
        if isinstance(value, Attr):
            return float(value)
        if type(value) is float:
            return float(round_digits(value, self.digits))
        return np.asarray(value) if isinstance(value, Stepwise) else value

    def __array_ufunc__(self, ufunc, method, *inputs, out=None, **options):
        result = getattr(ufunc, method)(*map(self._operand, inputs), **options)
        result = self._adopt(result) if ufunc in SELECTIONS else self.of(result)
        if out is None:
            return result
        out[0][...] = result
        return out[0]

    def __array_function__(self, function, types, arguments, options):
        return self._adopt(super().__array_function__(function, types, arguments, options))

    def _adopt(self, values):
        return np.asarray(values).view(type(self)) if _is_single(values) else values


class Float16Steps(Stepwise):
    digits = 11


class BFloat16Steps(Stepwise):
    digits = 8


STEPWISE = {"float16": Float16Steps, "bfloat16": BFloat16Steps}
