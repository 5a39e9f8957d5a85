"""The one exception that stands for a user's mistake, and how its message names an option.

The core does not know whether its caller typed a flag, passed a keyword or sent a field. So a message holds
`named("n_best")`, and each way in spells that for its own users: --n-best, `n_best` or 'n_best'.
"""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches

Spelling = Callable[[str, str], str]
"""Takes an option's name in Python and a value for it, which may be empty, and returns them as a user gives them."""

_NAMED = re.compile("\ufdd0([\\w.]+)=([^\ufdd0\ufdd1]*)\ufdd1")  # Between two code points that are no characters.


def named(option: str, value: object = "") -> str:
    """What stands for an option in a `Message` or a `ZooError`, with a value if one is to be suggested.

    `option` is the Python keyword, such as `from_`. A plugin's option comes after its flag's prefix: `search.size`.
    """
    return f"\ufdd0{option.replace('-', '_')}={value}\ufdd1"


def as_keyword(option: str, value: str) -> str:
    """The `Spelling` for Python: `n_best`, `precision="int8"` or `search_options["size"]`."""
    prefix, dot, name = option.partition(".")
    keyword = f'{prefix}_options["{name}"]' if dot else option
    literal = value if re.fullmatch(r"True|False|[\d.]+", value) else f'"{value}"'
    return f"`{keyword}={literal}`" if value else f"`{keyword}`"


def as_flag(option: str, value: str) -> str:
    """The `Spelling` for commands: --n-best, --precision int8, --search.size, or --no-split for False."""
    flag = option.rstrip("_").replace("_", "-")
    if value in ("True", "False"):
        return f"--{flag} {value.lower()}" if "." in flag else f"--{'no-' * (value == 'False')}{flag}"
    return f"--{flag} {value}".rstrip()


class Message:
    """Words that name options. As a string it spells them for Python. Log one, and commands show it with flags."""

    def __init__(self, text: str) -> None:
        self.text = text
        """The words with each option as `named` left it. Quote this, and not `str(self)`, in another message."""

    def spelled(self, spelling: Spelling) -> str:
        """The words, with each option as one way in spells it."""
        return _NAMED.sub(lambda match: spelling(match[1], match[2]), self.text)

    def renaming(self, **names: str) -> str:
        """`text` for a caller who gives some options under other names, as in `renaming(to="pair")`."""
        return self.spelled(lambda option, value: named(names[option]) if option in names else named(option, value))

    def __str__(self) -> str:
        return self.spelled(as_keyword)


class ZooError(Message, Exception):
    """Something that the user can mend. The message names the cause and the mend, and commands show it alone."""

    def __init__(self, text: object = "", reason: str = "") -> None:
        super().__init__(str(text))
        self.reason = reason
        """The kind of mistake, where a program may advise by that: encoding, format, size, language or download."""


def changed_option(option: str, before: object, now: object) -> str:
    """Words for an option that differs from what a stopped run had. Only a plugin's switches take true or false."""

    def given(value: object) -> str:
        if value is None or value == [] or (value is False and "." not in option):
            return f"no {named(option)}"
        return " ".join(named(option, item) for item in (value if isinstance(value, list) else [value]))

    return f"it had {given(before)}, and now has {given(now)}"


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an error means that memory ran out. Only on CUDA does PyTorch have a type for that."""
    signs = ("out of memory", "allocate memory", "not enough memory", "bad_alloc", "can't start new thread")
    return isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and any(s in str(error) for s in signs))


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name or, where none is near, all of them."""
    names = sorted(known)
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}." if names else "There are none."
