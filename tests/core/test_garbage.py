import gc

import pytest

from moim.core.garbage import seldom_collecting


def test_the_outermost_block_restores_the_threshold_even_after_an_error():
    before = gc.get_threshold()
    with pytest.raises(KeyError), seldom_collecting():
        with seldom_collecting():
            pass
        assert gc.get_threshold()[0] > before[0]
        raise KeyError
    assert gc.get_threshold() == before
