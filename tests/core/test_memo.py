import weakref

from matinee.core.memo import Memo, once_each


def test_a_memo_keeps_values_up_to_its_limit():
    memo = Memo(bytearray, 10)
    assert memo[4] is memo[4]
    assert [len(memo[size]) for size in (6, 3)] == [6, 3]
    assert list(memo) == [3]


def test_a_value_does_not_keep_its_owner_alive():
    class Owner:
        pass

    owner, get = Owner(), once_each(lambda owner: [owner])
    assert get(owner) is get(owner) is not get(Owner())
    watched = weakref.ref(owner)
    del owner
    assert watched() is None
