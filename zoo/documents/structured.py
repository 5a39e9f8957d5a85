"""Files that are for programs. Translating their lines or strings would ruin them, so they are copied or refused."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from zoo import registry
from zoo.documents.document import PLAIN, Document, format_of, load_format
from zoo.errors import ZooError, named
from zoo.files import COMPRESSIONS, is_stream
from zoo.text import languages
from zoo.text.lines import decode_head, open_bytes

# No ending here is a common language's code too, as .cs, .pl, .sh and .ts are, since a corpus's files end in those.
_KINDS = {
    "YAML": ".yaml .yml",
    "TOML": ".toml",
    "XML": ".xml .tmx .tbx .resx .resw .plist .svg .xaml .xsl .xsd .rss .dita .ttml .stringsdict .sgm .sgml .sdlxliff",
    "JSON": ".jsonl .ndjson .json5 .jsonc .arb .ipynb .xcstrings .webmanifest .geojson",
    "a table": ".csv .tsv .tab",
    "a list of keys and values": ".ini .cfg .conf .env .properties .strings .ftl .desktop .lock",
    "code": ".py .js .jsx .tsx .vue .css .scss .php .java .cpp .sql .bat .ps1",
}
_BY_ENDING = {ending: kind for kind, endings in _KINDS.items() for ending in endings.split()}
RELATED = {"XML": (".xlf", ".html", ".xml"), "JSON": (".json",)}
"""For a kind of structured file, the endings of the formats that may read one."""
_OPENINGS = {"XML": r"\s*<\?xml\s", "YAML": r"%YAML ", "code": r"#! ?/"}

_NAMES = """
    requirements*.txt *[-_.]requirements.txt **/requirements/*.txt constraints*.txt runtime.txt apt.txt conanfile.txt
    cmakelists.txt cmakecache.txt meson_options.txt robots.txt ads.txt app-ads.txt security.txt *sums.txt vocab.txt
    merges.txt spelling_wordlist.txt *.egg-info/ *.dist-info/ node_modules/ site-packages/
    package.json *-lock.json npm-shrinkwrap.json composer.json bower.json deno.json [tj]sconfig*.json *.config.json
    *.schema.json angular.json nx.json lerna.json turbo.json vercel.json firebase.json renovate.json biome.json
    appsettings*.json launchsettings.json devcontainer.json tokenizer*.json vocab.json *_config.json
"""
_UNLESS_MESSAGES = "app.json config.json global.json launch.json manifest.json project.json schema.json settings.json"
_KEYS = re.compile(
    r'"(\$schema|compilerOptions|devDependencies|lockfileVersion|manifest_version|openapi|swagger)"\s*:\s*["{\d]'
)
_PINNED = re.compile(r"(?m)^[\w.\[\],-]+ ?[=<>~!]= ?\d")
_HEAD = 4096


def is_for_programs(path: Path, name: Path, encoding: str) -> bool:
    """Whether a file that ends as a document does is configuration, as requirements.txt and package.json are.

    `name` is its path from the folder that is translated. Its format tells, or its own name, or else how it begins.
    """
    return not is_recognised(path, encoding) or _is_configuration(path, name, encoding)


def is_recognised(path: Path, encoding: str) -> bool | None:
    """What the format of a file's ending says of it: see `Format.recognises`."""
    format = format_of(path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path)
    return load_format(format).recognises(path, _head(path, encoding)) if format else True


def _is_configuration(path: Path, name: Path, encoding: str) -> bool:
    if path.name.lower() in _UNLESS_MESSAGES.split():  # A program's messages have such names too: en/settings.json.
        folder = path.resolve().parent.name
        return not (languages.is_language(folder) and len(languages.primary(folder)) == 2)
    if _named().match_file(name.as_posix().lower()):
        return True
    head = _head(path, encoding) if path.suffix.lower() in (".json", ".txt") else ""
    if path.suffix.lower() == ".json":
        return bool(_KEYS.search(head))
    return 2 * len(_PINNED.findall(head)) > len(re.findall(r"(?m)^[^\s#]", head)) or bool(kind_by_opening(head))


def kind_by_opening(text: str) -> str | None:
    """The kind of structured file that begins with this text, if it is the beginning of one."""
    return next((kind for kind, opening in _OPENINGS.items() if re.match(opening, text)), None)


def refuse_structured(path: Path, encoding: str) -> None:
    """Refuse a file for which no format was named, if it is structured and its ending is no format's."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    if is_stream(path) or not path.is_file():
        return
    foreign = (format := format_of(plain)) and is_recognised(path, encoding) is False
    if format and not (foreign and _BY_ENDING.get(plain.suffix.lower()) in RELATED):  # XML may be another format's.
        if foreign or _is_configuration(path, Path(plain.name), encoding):
            raise ZooError(
                f"{path} is for programs. To translate it all the same, give {named('input_format', format)}."
            )
    elif plain.suffix.lower() == ".txt" and _named().match_file(plain.name.lower()):
        raise refusal(str(path), "for programs")
    elif kind := _BY_ENDING.get(plain.suffix.lower()) or kind_by_opening(_head(path, encoding)):
        raise refusal(str(path), kind, _fitting(path, kind, encoding))


def refuse_as_lines(path: Path) -> None:
    """Refuse to read line by line a structured file that has a format."""
    if (format := format_of(path)) and (kind := _BY_ENDING.get(path.suffix.lower())):
        raise refusal(str(path), kind, format, f"-o NAME{path.suffix} or ")


def refusal(name: str, kind: str, format: str | None = None, other_way: str = "") -> ZooError:
    """The error for a structured input that would be read as lines. `format` is one that reads it."""
    mend = f"Give {other_way}{named('input_format', format)}." if format else "No format reads it."
    return ZooError(
        f"{name} is {kind}, and line by line its keys and syntax would be translated too. {mend} "
        f"To translate each line all the same, give {named('input_format', PLAIN)}."
    )


def telltale_format(lines: list[str], among: tuple[str, ...] = ()) -> str | None:
    """The format that one of a text's first lines gives away. `among` has the endings of those to consider."""
    plugins = [plugin for plugin in registry.of_kind("format") if not among or {*among} & {*plugin.spec.endings}]
    for line in lines:
        for plugin in plugins:
            if plugin.spec.telltale and not plugin.error and re.match(plugin.spec.telltale, line[:500]):
                return registry.shortest_name(plugin)
    return None


def _fitting(path: Path, kind: str, encoding: str) -> str | None:
    """A format that reads a structured file although its ending is another, as that of XLIFF does for an .xml."""
    if kind in RELATED and (format := telltale_format(_head(path, encoding).splitlines(), RELATED[kind])):
        with suppress(ZooError):
            if not _KEYS.search(_head(path, encoding)) and path.suffix.lower() not in (".ipynb", ".jsonl", ".ndjson"):
                return format if Document.open(path, format, encoding).passages() else None
    return None


def _head(path: Path, encoding: str) -> str:
    with open_bytes(path) as file:
        return decode_head(file.read(_HEAD), encoding)


@cache
def _named() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(_NAMES.split())
