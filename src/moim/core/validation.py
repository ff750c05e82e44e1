"""Checks at an estimator's edge. Whatever a user can cure comes out as a one-line `MoimError`."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from moim.core.distances import contiguous
from moim.core.errors import MoimError
from moim.core.types import Array

_FLOATS = (np.float64, np.float32)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn scikit-learn's complaints about input or parameters into one-line `MoimError`s."""
    try:
        yield
    except MoimError:
        raise
    except ValueError as error:
        if str(error).startswith("The feature names should match"):  # a list, which scikit-learn's checks read by line
            raise MoimError(str(error)) from error
        words = re.sub(r"array=\[.*\]\.", "", str(error), flags=re.DOTALL).split()  # without the echo of the data
        raise MoimError(" ".join(words)) from error


def check_finite(values: Array) -> float:
    """Refuse NaN and infinity, in X or in sums over it. Returns the largest magnitude."""
    largest = max(float(values.max()), -float(values.min())) if values.size else 0.0
    if not largest < 1e150:
        raise MoimError("X contains NaN, infinity or a value too large to square; fill or drop those cells first.")
    return largest


def as_matrix(estimator: Any, X: Any, *, reset: bool = True, sparse: bool = False, finite: bool = True) -> Any:
    """X as a writeable C-contiguous float32 or float64 array (one signature to compile for), or as CSR if `sparse`.

    CSR comes with no cell stored twice. The estimator, if there is one, records its columns or, without `reset`,
    checks them against those it was fitted on.
    """
    ready = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in _FLOATS
    with plain_errors():
        checked = X
        if not ready:
            formats = ["csr"] if sparse else False
            checked = check_array(X, formats, dtype=list(_FLOATS), ensure_all_finite=False, input_name="X")
        if estimator is not None and ready and reset:  # all that `validate_data` would do, at a tenth of a small fit
            estimator.n_features_in_ = X.shape[1]
            vars(estimator).pop("feature_names_in_", None)
        elif estimator is not None:
            named = ready or hasattr(X, "columns")
            validate_data(estimator, X if named else checked, reset=reset, skip_check_array=True)
    dense = isinstance(checked, np.ndarray)
    if not dense and not checked.has_canonical_format:
        checked = checked.copy()
        checked.sum_duplicates()
    if (finite or not dense) and check_finite(checked if dense else checked.data) > 1e15:
        checked = checked.astype(np.float64, copy=False)  # float32 cannot hold the squares
    return contiguous(checked) if dense else checked


def as_weights(sample_weight: Any, n: int, *, signed: bool = False) -> Array | None:
    """One finite float64 weight per row, or None."""
    if sample_weight is None:
        return None
    with plain_errors():
        weights = np.array(np.full(n, sample_weight) if isinstance(sample_weight, Real) else sample_weight, np.float64)
    if weights.shape != (n,):
        raise MoimError(f"sample_weight has shape {weights.shape}; give one weight for each of the {n} rows.")
    if not np.isfinite(weights).all() or (not signed and weights.min() < 0):
        raise MoimError("sample_weight holds a negative, NaN or infinite value; give finite weights of 0 or more.")
    if not weights.any():
        raise MoimError("sample_weight is zero for every row; give at least one non-zero weight.")
    return weights


def check_number(name: str, value: Any, least: float, *, whole: bool = False, also: Collection[Any] = ()) -> None:
    """Refuse a parameter that is neither a finite number from `least` up nor one of `also`."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    if not isinstance(value, Integral if whole else Real) or not least <= float(value) < np.inf:
        others = "".join(f" or {other!r}" for other in also)
        bound = f" of at least {least}" if least > -np.inf else ""
        raise MoimError(f"{name}={value!r} is not valid; give a {'whole ' * whole}number{bound}{others}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a parameter that is not one of `choices`."""
    if not (value is None or np.isscalar(value)) or value not in choices:
        raise MoimError(f"{name}={value!r} is not supported; use one of {', '.join(map(repr, choices))}.")


def check_seed(value: Any) -> None:
    """Refuse a `random_state` that scikit-learn would."""
    if not isinstance(value, np.random.RandomState):
        check_number("random_state", value, 0, whole=True, also=[None])


def adopt(estimator: Any, fitted: Any) -> None:
    """Copy the fitted attributes of the scikit-learn estimator that a rare option was passed to."""
    vars(estimator).update({name: value for name, value in vars(fitted).items() if name.endswith("_")})
