"""One call, made in a new interpreter. Only this process's own objects are pickled, through a private folder."""

import os
import pickle
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import polars as pl


class _Pickler(pickle.Pickler):
    """Sends a frame chunk by chunk, since polars would call on its threads to join them."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, pl.DataFrame):
            return pl.DataFrame, (value.get_columns(),)
        if isinstance(value, pl.Series) and value.n_chunks() > 1:
            return pl.concat, (value.get_chunks(),)
        return NotImplemented


def _send(value: Any, path: Path) -> None:
    with path.open("wb") as file:
        _Pickler(file).dump(value)


def run_elsewhere(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """What the function or property called "module:name" returns or raises."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "call")
        _send((name, args, kwargs), path)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.run([sys.executable, "-P", "-m", __name__, path], env=environment, check=True)
        answer = pickle.loads(path.read_bytes())
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(path: Path) -> None:
    name, args, kwargs = pickle.loads(path.read_bytes())
    target = pkgutil.resolve_name(name)
    try:
        _send(getattr(target, "fget", target)(*args, **kwargs), path)
    except Exception as error:
        _send(error, path)


if __name__ == "__main__":
    _answer(Path(sys.argv[1]))
