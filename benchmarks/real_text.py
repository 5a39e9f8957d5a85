"""The figures for tags, terms and warnings, on EU documents with XLIFF tags (Hanneman and Dinu 2020).

    python benchmarks/real_text.py tags terms alarms eurlex [--model google-t5/t5-small]
    python benchmarks/real_text.py retries overhead --model transformer

It needs markup/dev-glossary and markup/dev-eurlex in $ZOO_DATA, from github.com/amazon-science/mt-markup-tags, and
the last two need Multi30k.
"""

import argparse
import logging
import os
import random
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

import sacrebleu

import zoo
from zoo.corpora import Pair, open_corpus
from zoo.text import markup
from zoo.text.lines import normalize, read_lines
from zoo.text.spans import kept_texts
from zoo.text.terms import Glossary
from zoo.text.units import has_letters
from zoo.translation import checks
from zoo.translation.options import TranslateOptions

WAY = {"from_": "en", "to": "de"}


def corpus(name):
    """The English and the German lines."""
    folder = Path(os.environ["ZOO_DATA"]) / "markup"
    return [list(read_lines(folder / f"{name}.{language}.gz")) for language in ("en", "de")]


def bare(lines):
    return [markup.read(line, "xml").text.replace("\ufffc", " ") for line in lines]


def marked(line):
    """The text inside each tag of a line, by the tag."""
    passage = markup.read(line, "xml")
    return {mark.opening: passage.text[mark.start : mark.end] for mark in passage.marks}


def bleu(lines, references):
    return f"{sacrebleu.corpus_bleu(lines, [references]).score:.2f}"


def with_tags(translator, sources):
    translations = translator.translate(sources, markup="xml", **WAY)
    kept = sum(
        Counter(re.findall("<[^>]*>", source)) == Counter(re.findall("<[^>]*>", translation))
        for source, translation in zip(sources, translations, strict=True)
    )
    print(f"lines with all their tags: {kept} of {len(sources)}")
    return translations


def tags(translator):
    sources, references = corpus("dev-glossary")
    translations, plain = with_tags(translator, sources), translator.translate(bare(sources), protect=False, **WAY)
    print(f"BLEU: {bleu(bare(translations), bare(references))}, bare text {bleu(plain, bare(references))}")
    exact = [
        marked(translation)[tag] == term
        for translation, reference in zip(translations, references, strict=True)
        for tag, term in marked(reference).items()
        if term in bare([translation])[0]
    ]
    print(f"tags exactly round the reference's term, where it is there: {sum(exact)} of {len(exact)}")


def eurlex(translator):
    bare(with_tags(translator, corpus("dev-eurlex")[0]))  # Reading them fails unless they are well nested.


def terms(translator):
    """With a glossary of the marked terms whose reference has the same target term wherever they occur."""
    tagged = corpus("dev-glossary")
    sources, references = map(bare, tagged)
    candidates = defaultdict(set)
    for source, reference in zip(*(map(marked, side) for side in tagged), strict=True):
        for tag, term in source.items():
            candidates[term.lower()].add(reference[tag])

    def uses(glossary, translations):
        """For each occurrence of a term, whether its translation has the target term."""
        for source, translation in zip(sources, translations, strict=True):
            for target, wanted in Counter(term.target for term in glossary.find(source)).items():
                yield from (number < translation.lower().count(target.lower()) for number in range(wanted))

    entries = [(source, target) for source, targets in candidates.items() for target in sorted(targets)]
    glossary = Glossary(entry for entry in entries if all(uses(Glossary([entry]), references)))
    plain = translator.translate(sources, **WAY)
    results = list(translator.stream(sources, glossary=glossary, **WAY))
    for name, lines in (("without the glossary", plain), ("with it", [each.translation for each in results])):
        used = list(uses(glossary, lines))
        print(
            f"{name}: {sum(used)} of {len(used)} occurrences of {len(glossary)} terms, BLEU {bleu(lines, references)}"
        )
    print(f"lines with a forced term: {sum(any(w.kind == 'forced' for w in each.warnings) for each in results)}")


def alarms(translator):
    """A line without words is copied, and never checked. This corpus pairs most cells of its tables wrongly."""

    def shown(line):
        for span in kept_texts(line):
            line = line.replace(span, "")
        return normalize(line)

    pairs = [tuple(map(shown, pair)) for pair in zip(*map(bare, corpus("dev-eurlex")), strict=True)]
    cost = translator.router.route(TranslateOptions(**WAY)).engine.alphabet.cost
    found = [{notice.kind for notice in checks.of_pair(*pair, cost=cost)} for pair in pairs if has_letters(pair[0])]
    kinds = dict(Counter(kind for own in found for kind in own))
    print(f"pairs with an alarm: {sum(map(bool, found))} of {len(pairs)}, of which {len(found)} have words; {kinds}")


def retries(translator):
    """What trying again does to Multi30k's validation lines."""
    sources, references = zip(*open_corpus("multi30k:val").read(Pair("en", "de")), strict=True)
    for retry in (False, True):
        results = list(translator.stream(sources, retry=retry, **WAY))
        faulty = sum(any(notice.kind != "unfamiliar" for notice in result.warnings) for result in results)
        score = bleu([result.translation for result in results], references)
        print(f"retry={retry}: BLEU {score}, {faulty} of {len(results)} lines fail a check")


def overhead(translator):
    """Times, for an idle machine. The glossary's terms begin with the text's own words, and none of them occurs."""
    lines = [source for source, _ in open_corpus("multi30k:val").read(Pair("en", "de"))]
    draws, words = random.Random(0), " ".join(lines).split()
    glossary = Glossary((f"{draws.choice(words)} term{number}", f"Wort{number}") for number in range(50_000))
    runs = {"--no-protect": {"protect": False}, "default": {}, "50,000 terms": {"glossary": glossary}}
    times = defaultdict(list)
    for _ in range(5):
        for name, arguments in runs.items():
            started = time.perf_counter()
            translator.translate(lines, **arguments, **WAY)
            times[name].append((time.perf_counter() - started) / len(lines))
    for name, own in times.items():
        print(f"{name}: {min(own) * 1000:.3f} ms a line")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tags, terms, alarms, eurlex, retries, overhead)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", default="google-t5/t5-small")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    loaded = zoo.load(given.model)
    for name in given.parts:
        parts[name](loaded)
