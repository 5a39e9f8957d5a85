"""Running `zoo` in tests: in this process, which is quick, or in its own, where pipes and signals are real."""

import re
import subprocess
import sys
from itertools import islice

from click.testing import CliRunner

from forks import Fork
from zoo.cli import main, zoo

ZOO = [sys.executable, "-m", "zoo"]


def once(arguments):
    """A command's words, in which a later flag takes the place of an earlier one that cannot be repeated."""
    words = [str(word) for word in arguments]
    command = zoo.commands.get(words[0]) if words else None
    params = {
        name: param for param in (command.params if command else ()) for name in param.opts + param.secondary_opts
    }
    groups, rest = {}, iter(enumerate(words))
    for place, word in rest:
        param, of_plugin = params.get(word), re.fullmatch(r"--\w+\.[\w-]+", word)
        key = word if of_plugin else param.name if param and not param.multiple else place
        takes_value = of_plugin or (param and not getattr(param, "is_flag", True))
        groups.pop(key, None)
        groups[key] = [word, *(value for _, value in islice(rest, int(bool(takes_value))))]
    return [word for group in groups.values() for word in group]


def succeed(*arguments):
    """The result of a command that must work."""
    result = CliRunner().invoke(zoo, once(arguments), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def refusal(*arguments):
    """The message of a command that must fail as a user's mistake does: briefly, and with no result."""
    result = CliRunner().invoke(zoo, once(arguments), catch_exceptions=False)
    assert result.exit_code != 0
    assert not result.stdout
    assert len(result.stderr.strip().splitlines()) <= 2, result.stderr
    return result.stderr


def session(page):
    """The commands in a page's `console` blocks, each with the lines that stand under it."""
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for entry in re.split(r"(?m)^\$ ", block)[1:]:
            command, *shown = entry.splitlines()
            yield command, shown


def process(*arguments, **keywords):
    captured = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*ZOO, *once(arguments)], timeout=300, check=False, **captured | keywords)


def started(*arguments, **environment):
    """The command as a `Fork`, for a test of signals that need not wait for Python and PyTorch to start."""
    return Fork(_main, once(arguments), **environment)


def _main(words):
    sys.argv[1:] = words
    main()
