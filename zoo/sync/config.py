"""`zoo.toml`, or the same as flags or keywords. Its keys are the flags of `zoo run`, from the same options classes."""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zoo.engine.options import AUTO, LoadOptions
from zoo.errors import ZooError, as_flag, named, suggest
from zoo.files import Name, expand
from zoo.memory.files import MemoryFile
from zoo.options import Checked, option
from zoo.text import languages
from zoo.text.lines import decode, open_bytes
from zoo.text.terms import GlossaryFile
from zoo.translation.options import TranslateOptions

NAME = "zoo.toml"
LANGUAGE = "{lang}"

_CODE = re.compile(r"[A-Za-z]{2,3}(?:[-_@][A-Za-z0-9]{1,9})*")
_READ, _WRITTEN = ("glossary", "memory", "model", "lm"), ("input", "output", "review", "save_pairs")


def _texts(given: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(text + "" for text in ([given] if isinstance(given, str) else given))


def _path(given: Name | None) -> str | None:
    return None if given is None else os.fspath(given)


def _languages(given: str | Iterable[str]) -> tuple[str, ...]:
    """Codes as they are typed, since they go into names. A language's name becomes its code."""
    tags = [tag.strip() for text in _texts(given) for tag in text.split(",") if tag.strip()]
    for tag in tags:
        if not (re.fullmatch(r"[\w @()-]+", tag) and languages.is_language(tag)):
            raise ZooError(f"{named('to')} takes languages such as de or pt-BR, and {tag!r} is none.")
    return tuple(dict.fromkeys(tag if _CODE.fullmatch(tag) else languages.standard(tag) for tag in tags))


@dataclass(frozen=True, kw_only=True)
class FileOptions(Checked):
    """What is kept up to date, and how its files are read."""

    input: str | None = option(None, "The source: a file or a folder.", metavar="PATH", read=_path)
    output: str | None = option(None, "Its translations, with {lang} for the language.", metavar="PATH", read=_path)
    to: tuple[str, ...] = option((), "The target languages, as de,ko. Repeats.", metavar="LANG", read=_languages)
    exclude: tuple[str, ...] = option((), "Leave these files of a folder out. Repeats.", metavar="GLOB", read=_texts)
    exclude_keys: tuple[str, ...] = option((), "Leave these messages out. Repeats.", metavar="GLOB", read=_texts)
    input_format: str | None = option(None, "Read the files in a format from `zoo list`.", metavar="NAME")
    encoding: str = option("utf-8", "That of the sources.", metavar="NAME")
    columns: str | None = option(None, "Of a glossary or memory whose header names no languages.", metavar="A,B")
    glossary_encoding: str | None = option(None, "Of the glossary.  [default: that of --encoding]", metavar="NAME")
    review: str | None = option(None, "Write the new lines to check there.", metavar="FILE.csv", read=_path)
    save_pairs: str | None = option(None, "Write the new sentences there, as in `zoo run`.", metavar="FILE", read=_path)
    overwrite: bool = option(False, "Replace such a table if it was edited. A translation never is.")
    strict: bool = option(False, "Exit with 1 if there is any warning.")


@dataclass(frozen=True, eq=False)
class Rule:
    """One [[files]] table, with all that holds for it. Its paths are absolute."""

    files: FileOptions
    loading: LoadOptions
    translating: Mapping[str, Any]
    languages: tuple[str, ...]
    """All that it is translated into, of which a run may ask for only some."""

    def options(self, language: str) -> TranslateOptions:
        """The request for one language. The names of glossaries and memories may hold {lang}."""
        given, files = {**self.translating, "to": language}, self.files
        encodings = {"glossary": files.glossary_encoding or files.encoding, "memory": files.encoding}
        for keyword, kind in (("glossary", GlossaryFile), ("memory", MemoryFile)):
            given[keyword] = [
                kind(one.replace(LANGUAGE, language), files.columns, encodings[keyword])
                if isinstance(one, str)
                else one
                for one in _listed(given.get(keyword, ()))
            ]
        return TranslateOptions(**given)


@dataclass(frozen=True)
class Project:
    """The folder that has the lock, and what is kept up to date in it."""

    root: Path
    rules: Sequence[Rule]

    @classmethod
    def find(cls, config: Name | None, given: Mapping[str, Any]) -> "Project":
        """The project of a zoo.toml, by default the nearest, with the options that are `given` in place of its own."""
        here, known = Path.cwd(), {option.keyword for option in _options().values()}
        for keyword in given.keys() - known:
            raise ZooError(f"There is no option {named(keyword)}. {suggest(keyword, known)}")
        given = _located(given, here)
        if bool(given.get("input")) != bool(given.get("output")):
            raise ZooError(f"Give both {named('input')} and {named('output')}, or neither and a {NAME}.")
        named_paths = [given[keyword] for keyword in ("input", "output") if given.get(keyword)]
        path = expand(config) if config else _nearest(here, named_paths)
        if not path and not named_paths:
            raise ZooError(f"There is no {NAME} here. Write one, or give {named('input')} and {named('output')}.")
        if not path:
            places = [here, *named_paths] if _holds(here, named_paths) else [Path(name).parent for name in named_paths]
            return cls(Path(os.path.commonpath(places).partition(LANGUAGE)[0]).resolve(), [_rule({}, given)])
        path = path / NAME if path.is_dir() else path
        root = path.parent.resolve()
        with _reading(path):
            shared, *tables = (_located(_keywords(table), root) for table in _tables(path, bool(named_paths)))
            rules = [_rule(shared | table, {}) for table in tables if not given]
        if given:
            rules = [_rule(shared | table, given) for table in ([{}] if named_paths else tables)]
        return cls(root, rules)


def _nearest(folder: Path, paths: Sequence[str]) -> Path | None:
    """The zoo.toml in a folder or above it, within its repository, if its project has these paths."""
    for parent in (folder, *folder.parents):
        if (parent / NAME).is_file():
            return parent / NAME if _holds(parent, paths) else None
        if (parent / ".git").exists():
            break
    return None


def _holds(folder: Path, paths: Sequence[str]) -> bool:
    return all(Path(os.path.realpath(path)).is_relative_to(folder.resolve()) for path in paths)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Have errors name the file, and spell options as its keys."""

    def as_key(option: str, value: str) -> str:
        return f"`{as_flag(option, value).removeprefix('--').replace(' ', ' = ', 1)}`"

    try:
        yield
    except ZooError as error:
        raise ZooError(f"{os.path.relpath(path)}: {error.spelled(as_key)}") from error


def _tables(path: Path, has_files: bool) -> list[dict[str, Any]]:
    """What a zoo.toml says of everything, and then each of its [[files]]."""
    try:
        with open_bytes(path) as file:
            shared = tomllib.loads("".join(decode(file, "utf-8", path.name)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ZooError(f"It is not TOML: {error}.") from error
    tables = shared.pop("files", [{}] if "input" in shared or has_files else [])
    if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
        raise ZooError("It names no files. Add a [[files]] table, with an `input` and an `output`.")
    return [shared, *tables]


def _options() -> dict[str, Any]:
    """Every option by each key that may stand for it: its name and its flag."""
    declared = [option for kind in (LoadOptions, TranslateOptions, FileOptions) for option in kind.declared()]
    return {option.flag: option for option in declared} | {option.name.rstrip("-"): option for option in declared}


def _keywords(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table's values by their keywords."""
    options, values, of_search = _options(), {}, dict[str, Any]()
    for key, value in table.items():
        name = key.replace("_", "-").rstrip("-")
        if name.startswith("search.") or (name in ("search", "search-options") and isinstance(value, dict)):
            of_search |= value if isinstance(value, dict) else {name.removeprefix("search."): value}
        elif name == "resume":  # A sync always does.
            continue
        elif name not in options:
            raise ZooError(f"There is no option `{key}`. {suggest(name, options)}")
        else:
            negated = name.startswith("no-") and options[name].type is bool
            values[options[name].keyword] = not options[name].convert(value) if negated else value
    return values | ({"search_options": of_search} if of_search else {})


def _listed(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def _located(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """Some options with their paths taken from a folder. A model or a corpus that is known by its name keeps that."""

    def located(keyword: str, name: Any) -> Any:
        if isinstance(name, int | float):
            raise ZooError(f"{named(keyword)} cannot be {name!r}. Give a name in quotes.")
        if not isinstance(name, str | os.PathLike) or not os.fspath(name):
            return name
        path = folder / expand(name)
        is_named = keyword in _READ[1:] and LANGUAGE not in str(name) and not path.exists()
        return name if is_named and not any(path.parent.glob(f"{path.name}.*")) else os.path.normpath(path)

    lists = {key: [located(key, name) for name in _listed(values[key])] for key in _READ[:3] if key in values}
    return {**values, **lists, **{key: located(key, values[key]) for key in ("lm", *_WRITTEN) if key in values}}


def _rule(table: Mapping[str, Any], given: Mapping[str, Any]) -> Rule:
    values = {"model": AUTO, **table, **given}
    for declared in _options().values():
        try:
            if declared.read and declared.keyword in values:
                declared.convert(values[declared.keyword])
        except (TypeError, AttributeError) as error:
            raise ZooError(f"{named(declared.keyword)} cannot be {values[declared.keyword]!r}.") from error
    files, loading = FileOptions.take(values), LoadOptions.take(values)
    for keyword in ("input", "output", "to"):
        if not getattr(files, keyword):
            raise ZooError(f"Each input needs an output and its languages. Give {named(keyword)}.")
    for name in {*re.findall(r"\{\w+\}", f"{files.output}")} - {LANGUAGE}:
        if name not in f"{files.input}":
            raise ZooError(f"{named('output')} has {name}. Write {LANGUAGE} for the language.")
    rule = Rule(files, loading, values, (*files.to, *_languages(table.get("to", ()))))
    if rule.options(files.to[0]).n_best > 1:
        raise ZooError(f"A file has room for one translation of each sentence. Leave out {named('n_best')}.")
    return rule
