// Where a line's sentences, aligned words and warnings lie, in the text as typed and in its translation.
//
// The server counts code points in a sentence that it has normalized. A range here is [start, end] in UTF-16 units of
// the whole line, as JavaScript's strings count.

import { wordsOf } from "./shared/words.js";

const SPACE = /[\s\x1c-\x1f\x85]/gu;
const characters = new Intl.Segmenter(undefined, { granularity: "grapheme" });

// The UTF-16 offset of each of a text's code points, and of its end.
function offsets(text) {
  const found = [0];
  for (const point of text) found.push(found.at(-1) + point.length);
  return found;
}

// Returns a function that finds the line's next normalized sentence. That gives null, or else a function from a range
// of the sentence's code points to its range in the line. Both are compared in NFC and without white space.
function finder(line) {
  let [bare, done] = ["", 0];
  const origins = [];
  for (const { segment, index } of characters.segment(line)) {
    const own = segment.normalize("NFC").replace(SPACE, "");
    bare += own;
    while (origins.length < bare.length) origins.push([index, index + segment.length]);
  }
  return (sentence) => {
    const at = bare.indexOf(sentence.replace(SPACE, ""), done);
    if (at < 0 || !sentence.trim()) return null; // Through a pivot language, the sentences are not the user's.
    const places = [at];
    for (const point of sentence) places.push(places.at(-1) + point.replace(SPACE, "").length);
    done = places.at(-1);
    return (start = 0, end = places.length - 1) =>
      places[start] < places[end] ? [origins[places[start]][0], origins[places[end] - 1][1]] : null;
  };
}

// The ranges of a phrase in a text, but not inside a longer number.
function occurrences(phrase, text) {
  const literal = phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/ /g, "\\s+");
  const found = text.matchAll(new RegExp(`(?<!\\d)${literal}(?!\\d)`, "gu"));
  return Array.from(found, (match) => [match.index, match.index + match[0].length]);
}

// The server aligns only its best translation. In another, a word that both have keeps its counterpart.
function carried(best, other) {
  const places = (text) => {
    const [seen, found] = [new Map(), new Map()];
    let start = 0;
    for (const word of wordsOf(text)) {
      seen.set(word, (seen.get(word) ?? 0) + 1);
      found.set(`${seen.get(word)} ${word}`, [start, (start += word.length)]);
    }
    return found;
  };
  const now = places(other);
  const moves = [...places(best)].filter(([word]) => now.has(word)).map(([word, [start]]) => [start, now.get(word)[0]]);
  const moved = new Map(moves);
  return ([start, end]) => {
    const at = moved.get(start);
    return at !== undefined && other.startsWith(best.slice(start, end), at) ? [at, at + end - start] : null;
  };
}

// A warning belongs to a line. For these kinds, the sentence that is meant is the one that scores highest.
const growth = ({ given, best }) => best.length / given.length;
function copied({ given, best }) {
  const [known, words] = [new Set(given.split(" ")), best.split(" ")];
  return words.filter((word) => known.has(word)).length / (words.length + 1);
}
const SUSPICION = { short: (sentence) => -growth(sentence), long: growth, limit: growth, untranslated: copied };

// A warning with the ranges that it is about: the numbers or phrases that it names, or else a sentence, or the line.
function located({ kind, message }, typed, text, sentences) {
  const pattern = { number: /\p{Nd}+(?:[.,'’:\s]\p{Nd}+)*/gu, "language-tag": /^\S+/g }[kind] ?? /(?<=(?:^| )').+?(?='[ ,.])/g;
  const named = message.match(pattern) ?? [];
  const [source, target] = [typed, text].map((side) => named.flatMap((phrase) => occurrences(phrase, side)));
  if (source.length || target.length) return { message, source, target };
  const score = SUSPICION[kind];
  const worst = score && sentences.toSorted((first, second) => score(second) - score(first))[0];
  return { message, source: [], target: [worst ? worst.target : [0, text.length]] };
}

// A line of the server's answer as {text, sentences, links, warnings}. Where `chosen` has a text for a sentence,
// that stands in place of the best.
export function placed(line, chosen = []) {
  const find = finder(line.source);
  const [sentences, links] = [[], []];
  let [text, done] = ["", 0];
  line.segments.forEach(({ source: given, hypotheses: [{ text: best }], alignment }, index) => {
    const [inSource, at] = [find(given), line.translation.indexOf(best, done)];
    if (at < 0 || !best) return;
    const written = chosen[index] ?? best;
    text += line.translation.slice(done, at);
    const [start, units] = [text.length, offsets(best)];
    const carry = written === best ? (range) => range : carried(best, written);
    for (const [a, b, c, d] of (inSource && alignment) || []) {
      const [source, target] = [inSource(a, b), carry([units[c], units[d]])];
      if (source && target) links.push({ source, target: target.map((edge) => start + edge) });
    }
    [text, done] = [text + written, at + best.length];
    sentences.push({ index, given, best, written, target: [start, text.length] });
  });
  text += line.translation.slice(done);
  return { text, sentences, links, warnings: line.warnings.map((each) => located(each, line.source, text, sentences)) };
}
