import gc

import pytest

from zoo.text.windows import LINES, uncollected


def test_collecting_pauses_only_for_a_large_window_and_is_left_as_it_was():
    with uncollected(range(3)):
        assert gc.isenabled()
    with pytest.raises(KeyError), uncollected(range(LINES)):
        with uncollected(range(LINES)):
            assert not gc.isenabled()
        assert not gc.isenabled()
        raise KeyError
    assert gc.isenabled()
