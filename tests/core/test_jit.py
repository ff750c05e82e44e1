import importlib.util
import sys

import pytest

SOURCE = """
from moim.core.{0} import {1}

@{1}
def double(x):
    return 2 * x
"""


@pytest.fixture(params=[("jit", "kernel"), ("simd", "lean_kernel")])
def fresh_kernel(request, tmp_path, monkeypatch):
    """The same kernel as each new process would see it."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (path := tmp_path / "doubling.py").write_text(SOURCE.format(*request.param))

    def load():
        spec = importlib.util.spec_from_file_location("doubling", path)
        monkeypatch.setitem(sys.modules, "doubling", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.double

    return load


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_truncated_cache_file_is_compiled_anew_and_mended(fresh_kernel, tmp_path, suffix, kept):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    damaged, mended = fresh_kernel(), fresh_kernel()
    assert damaged(2) == mended(2) == 4
    assert not damaged.stats.cache_hits and mended.stats.cache_hits


def test_a_full_disk_does_not_stop_a_kernel(fresh_kernel, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("numba.core.caching.IndexDataCacheFile.save", full)
    assert fresh_kernel()(2) == 4
