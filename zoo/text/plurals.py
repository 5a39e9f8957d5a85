"""Plural forms for a target language, the same for ICU messages, keyed messages and gettext's catalogs.

A model knows no plural categories, but it can translate "23 files". So each form that the target needs is made from
one of the source's forms, and the model is shown a number of that form in place of the count:

    {n, plural, one {# file} other {# files}}    in Romanian    one: 1 file    few: 17 files    other: 20 files
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import TypeVar

from zoo.text import languages
from zoo.text.inline import WORD
from zoo.text.spans import Protected, Protection

Name = TypeVar("Name")
Numbers = tuple[float, ...]
"""Examples of a count, the best to show a model first."""

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
"""The Unicode CLDR's, in its order."""
ANY: Numbers = tuple(range(17, 260, 6))
"""For a count that is in no plural form."""

_INTEGERS = (*range(17, 100), *range(16, 1, -1), *range(100, 200), 1, 0, 10**6)  # Small ones may get spelled out.
_NAMED_COUNT = re.compile(r"\W+(?:n|num|number|total|\w*[cC]ount)(?:, *number|:[\w,.]*)?\W+s?")
_INTEGER_DIRECTIVE = re.compile(r"#|%(?:\d+\$|\(\w+\))?\d*l*[diu]")
_ONE = re.compile(r"(?i)(?:one|an?|1)\b(?: single\b)?")
_OPENING = re.compile(r"\{\s*(?P<argument>\w+)\s*,\s*(?P<type>\w+)\s*,(?:\s*offset:\s*(?P<offset>\d{1,9}))?")
# Angular writes a count as a tag, as in other {<x id="INTERPOLATION"/> files}, and some libraries as %d.
_LONE_PLACEHOLDER = re.compile(rf"[^{WORD}%{{]*+({WORD}|%d|\{{+count\}}+) \w[^{WORD}%{{]*+")
_MOST_GROWTH = 40  # Of an ICU plural with others inside it, since their forms multiply.


@dataclass(frozen=True)
class Form:
    """The source text for one of the target's plural forms."""

    text: str
    count: tuple[int, int] | None = None
    """The start and end of the count's placeholder in the text, if it has one."""
    numbers: Numbers = ()


@dataclass(frozen=True)
class Plural:
    """A message's forms in the source language, by category. `other` is one of them."""

    sources: Mapping[str, str]
    ordinal: bool = False
    count: str = ""
    """The count's placeholder as the source writes it, if it has one."""
    occurrence: int = 0
    """How many equal placeholders come before the count, as one does in "%d of %d files"."""

    @classmethod
    def of(cls, sources: Mapping[str, str], ordinal: bool = False) -> "Plural":
        """The plural with these forms. Its count is told by its name, or by standing before the word that changes."""
        other = sources["other"]
        shared = sum(takewhile(bool, map(eq, sources.get("one", other), other)))  # The length of their common start.

        def signs(span: Protected) -> tuple[bool, ...]:
            typed, to_change = other[span.start : span.end], other[span.end : min(shared, span.end + 99)]
            leads = span.start <= shared and re.fullmatch(r"( \w+){0,2}", to_change) is not None
            return bool(_NAMED_COUNT.fullmatch(typed)), leads, is_count(typed)

        spans = [span for span in Protection().find(other) if span.kind in ("placeholder", "numbered", "unnumbered")]
        if not spans or not any(signs(count := max(reversed(spans), key=signs))):
            return cls(sources, ordinal)
        typed = other[count.start : count.end]
        return cls(sources, ordinal, typed, other.count(typed, 0, count.start))

    def form(self, numbers: Numbers, category: str = "") -> Form:
        """The source for the target's form that these numbers take. `category` is that form's name, if it has one."""
        other = self.sources["other"]
        english = _rule("en", self.ordinal) or str
        example = 1 if 1 in numbers and 2 not in numbers else next(iter(numbers), ANY[0])
        is_own = category in ("two", "few", "many") or (category == "zero" and numbers == (0,))
        same = not self.ordinal and is_own and category in self.sources
        text = self.sources.get(category if same else english(example), other)
        if text.count(self.count) < other.count(self.count) and self.count and len(numbers) > 1:
            # "One file" cannot serve for 21 files too, as in Russian, or for none, as in French.
            before = other[: self._count_in(other)[0]]
            one = _ONE.match(text, len(before)) if text.startswith(before) else None
            text = before + self.count + text[one.end() :] if one else other
        fitting = tuple(number for number in numbers if english(number) == english(example)) if text != other else ()
        plural = tuple(number for number in numbers if english(number) == "other")
        has_count = self.count and text.count(self.count) >= other.count(self.count)
        return Form(text, self._count_in(text) if has_count else None, fitting or plural or numbers)

    def _count_in(self, text: str) -> tuple[int, int]:
        return list(re.finditer(re.escape(self.count), text))[self.occurrence].span()


def is_count(placeholder: str) -> bool:
    """Whether a placeholder's name or type says that it is a count, as those of {count}, %d and ICU's # do."""
    return bool(_NAMED_COUNT.fullmatch(placeholder) or _INTEGER_DIRECTIVE.fullmatch(placeholder))


def numbers_by_form(rule: Callable[[int], Name]) -> dict[Name, Numbers]:
    """The whole numbers that take each form of a rule, which is a function from a number to its form."""
    forms: dict[Name, Numbers] = {}
    for number in _INTEGERS:
        forms[rule(number)] = (*forms.get(rule(number), ()), number)
    return forms


@lru_cache(256)
def categories(language: str | None, ordinal: bool = False) -> dict[str, Numbers]:
    """A language's plural categories in order, each with its numbers. Empty where the CLDR has no rule for it."""
    if not language or not (rule := _rule(language, ordinal)):
        return {}
    numbers = {rule(1.5): (1.5, 2.5)} | numbers_by_form(rule)  # In Russian, `other` is only for fractions.
    return {category: numbers[category] for category in CATEGORIES if category in numbers}


def with_categories(text: str, language: str | None) -> str:
    """A text in which each ICU plural has the language's categories. A new branch holds a copy of its source text."""

    def rewritten(start: int, end: int, spans: Sequence[Protected]) -> Iterator[str]:
        for span in (span for span in spans if span.branches):
            bodies = ["".join(rewritten(*branch)) for branch in span.branches]
            choice = _Choice(text, span).written(bodies, language)
            if len(choice) <= _MOST_GROWTH * (span.end - span.start):
                yield text[start : span.start] + choice
                start = span.end
        yield text[start:end]

    has_plural = "plural" in text or "selectordinal" in text
    return "".join(rewritten(0, len(text), Protection().find(text))) if has_plural else text


def counts(text: str, spans: Sequence[Protected], language: str | None) -> dict[int, Numbers]:
    """The numbers for each count in the branches of a text's ICU plurals, by its offset. `spans` are the text's."""
    numbers: dict[int, Numbers] = {}

    def visit(spans: Sequence[Protected], arguments: dict[str, Numbers]) -> None:
        for span in spans:
            if span.branches:
                choice = _Choice(text, span)
                for branch, names in zip(span.branches, choice.arguments(language), strict=True):
                    visit(branch.spans, arguments | names)
                    unnamed = names and not choice.count(text[branch.start : branch.end])
                    if unnamed and (match := _LONE_PLACEHOLDER.fullmatch(text, branch.start, branch.end)):
                        numbers.setdefault(match.start(1), names["#"])
            elif (name := text[span.start : span.end].strip("{ }").partition(",")[0].strip()) in arguments:
                numbers[span.start] = arguments[name]

    visit([span for span in spans if span.branches], {})
    return numbers


class _Choice:
    """An ICU plural, selectordinal or select in a text."""

    def __init__(self, text: str, span: Protected) -> None:
        opening = _OPENING.match(text, span.start)
        assert opening
        self.argument, self.type, self.offset = opening["argument"], opening["type"], int(opening["offset"] or 0)
        starts = [opening.end(), *(branch.end + 1 for branch in span.branches)]
        self.opening, self.closing = opening[0], text[starts[-1] : span.end]
        self.heads = [text[start : branch.start] for start, branch in zip(starts, span.branches, strict=False)]
        """What leads up to each branch's text, as " one {" does."""
        self.selectors = [head[:-1].strip() for head in self.heads]
        self.bodies = [text[branch.start : branch.end] for branch in span.branches]

    def written(self, bodies: list[str], language: str | None) -> str:
        """The choice with these texts in its branches, and with the language's categories if it is a plural."""
        branches = list(zip(self.selectors, self.heads, bodies, strict=True))
        if forms := self._forms(bodies, language):
            heads = dict(zip(self.selectors, self.heads, strict=True))
            # Flutter reads `zero` as =0 in every language.
            kept = [b for b in branches if b[0] not in forms and b[0] not in CATEGORIES[1:]]
            made = [
                (name, heads.get(name) or heads["other"].replace("other", name), form.text)
                for name, form in forms.items()
            ]
            order = self.selectors if {b[0] for b in made} <= set(heads) else [*(b[0] for b in kept), *forms]
            places = {selector: place for place, selector in enumerate(order)}
            branches = sorted(kept + made, key=lambda branch: places[branch[0]])
        return self.opening + "".join(f"{head}{body}}}" for _, head, body in branches) + self.closing

    def count(self, body: str) -> str:
        """How a branch writes the count, as # or by the argument's name. Empty if it has neither."""
        match = re.search(rf"#|\{{\s*{self.argument}\s*(,\s*number\s*)?\}}", body)
        return match[0] if match else ""

    def arguments(self, language: str | None) -> Iterator[dict[str, Numbers]]:
        """For each branch, the numbers that # and the argument's name stand for in it."""
        forms = self._forms(self.bodies, language) or self._forms(self.bodies, "en")
        for selector in self.selectors:
            exact = (int(selector[1:]) - self.offset,) if re.fullmatch(r"=\d{1,9}", selector) else ()
            numbers = forms[selector].numbers if selector in forms else exact
            if self.type == "select" or not numbers or numbers[0] < 0:
                yield {}
            else:
                yield {"#": numbers, self.argument: tuple(number + self.offset for number in numbers)}

    def _forms(self, bodies: list[str], language: str | None) -> dict[str, Form]:
        """The language's forms, but for those that exact branches such as =1 leave no number to."""
        sources = dict(zip(self.selectors, bodies, strict=True))
        if self.type == "select" or "other" not in sources:
            return {}
        singular = {"one": sources["=1"]} if "=1" in sources and not self.offset else {}
        plural = Plural(singular | sources, self.type == "selectordinal", self.count(sources["other"]))
        forms = {}
        for category, numbers in categories(language, plural.ordinal).items():
            left = tuple(number for number in numbers if f"={number + self.offset}" not in sources)
            if left or category in sources:
                forms[category] = plural.form(left or numbers, category)
        return forms


@lru_cache(256)
def _rule(language: str, ordinal: bool) -> Callable[[float], str] | None:
    """The CLDR's function from a number to its category, if it has one for the language."""
    from babel import localedata

    names = languages.standard(language).replace("-", "_"), languages.primary(language)
    name, key = next(filter(localedata.exists, names), "root"), "ordinal_form" if ordinal else "plural_form"
    rule = localedata.load(name)[key]
    return None if rule is localedata.load("root")[key] else lru_cache(512)(rule)
