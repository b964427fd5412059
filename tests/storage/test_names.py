import pytest

from curate import CurateError
from curate.storage.names import require_portable_name


@pytest.mark.parametrize(
    ("name", "existing_name"),
    [
        ("Default", "default"),
        ("ÉTÉ", "été"),
        ("caf\u00e9", "cafe\u0301"),
        ("\u212b", "\u00e5"),  # The angstrom sign, and "å".
        ("\ud55c", "\u1112\u1161\u11ab"),  # A Hangul syllable, and its three letters.
        ("v1.", "v1"),
        ("v1", "V1.."),
    ],
)
def test_name_with_the_same_file_name_is_rejected_and_both_are_named(name, existing_name):
    with pytest.raises(CurateError) as error:
        require_portable_name("split", name, iter(["other", existing_name]))
    assert f"split name {name!r} collides with the existing split {existing_name!r}" in str(
        error.value
    )


@pytest.mark.parametrize("name", ["con", "NUL", "aux.v2", "Prn", "COM1", "lpt9.a.b", "com²"])
def test_windows_device_name_is_rejected(name):
    with pytest.raises(CurateError, match="reserved device name"):
        require_portable_name("run", name, [])


def test_trailing_dot_is_rejected():
    with pytest.raises(CurateError, match=r"release name 'v1\.' ends in '\.'"):
        require_portable_name("release", "v1.", [])


@pytest.mark.parametrize("name", ["default2", "cafe", "v1.0", "console", "com10", "my.con", "null"])
def test_distinct_name_is_accepted(name):
    require_portable_name("split", name, ["default", "café", "v1"])


@pytest.mark.parametrize("name", ["default", "Default", "aux", "v1."])
def test_existing_name_remains_usable(name):
    require_portable_name("split", name, ["default", "Default", "aux", "v1."])
