// Where a line's sentences, aligned words and warnings lie, once the user's wordings stand in place of the model's.
//
// The server gives each place in code points. A range here is [start, end] in UTF-16 units, as JavaScript's strings count.

import { remembered } from "./drawing.js";
import { wordsOf } from "./shared/words.js";

// A function from a range of a text's code points to that of its UTF-16 units.
export function inUnits(text) {
  const offsets = [0];
  for (const point of text) offsets.push(offsets.at(-1) + point.length);
  return (range) => range.map((edge) => offsets[edge]);
}

// A line's sentences, each with its `source` as typed, the server's `best` translation, its `range`, its `match` and the
// indices of its `segments`. Through a pivot language, one sentence may have become several segments.
export const sentencesOf = remembered((line) => {
  const [inSource, inTarget, sentences] = [inUnits(line.source), inUnits(line.translation), []];
  line.segments.forEach(({ source_range, target_range, match }, index) => {
    const [given, range] = [inSource(source_range), inTarget(target_range)];
    if (String(sentences.at(-1)?.given) !== String(given)) sentences.push({ given, range, match, segments: [] });
    sentences.at(-1).segments.push(index);
    sentences.at(-1).range[1] = range[1];
  });
  return sentences.map((one) => ({ ...one, source: line.source.slice(...one.given), best: line.translation.slice(...one.range) }));
});

// The server aligns only its best translation. In another, a word that both have keeps its counterpart.
function carried(best, other) {
  const places = (text) => {
    const [seen, starts] = [new Map(), new Map()];
    let start = 0;
    for (const word of wordsOf(text)) {
      seen.set(word, (seen.get(word) ?? 0) + 1);
      starts.set(`${seen.get(word)} ${word}`, start);
      start += word.length;
    }
    return starts;
  };
  const now = places(other);
  const moved = new Map([...places(best)].map(([word, start]) => [start, now.get(word)]));
  return (start, end) => {
    const at = moved.get(start);
    return at !== undefined && other.startsWith(best.slice(start, end), at) ? [at, at + end - start] : null;
  };
}

// A line of an answer with `wordings[n]`, where there is one, for its sentence n. It has its `source` and its `text`,
// the marks of both, its `sentences` as they are `written`, and its `warnings`.
export const placed = remembered((line, wordings) => {
  const [inSource, inTarget] = [inUnits(line.source), inUnits(line.translation)];
  let [text, done] = ["", 0];
  const sentences = sentencesOf(line).map((sentence, n) => {
    const [written, [start, end]] = [wordings[n] ?? sentence.best, sentence.range];
    const at = text.length + start - done;
    [text, done] = [text + line.translation.slice(done, start) + written, end];
    const carry = written === sentence.best ? (a, b) => [a, b] : carried(sentence.best, written);
    const move = ([a, b]) => carry(a - start, b - start)?.map((edge) => at + edge);
    return { ...sentence, written, chosen: written !== sentence.best, range: [at, text.length], move };
  });
  text += line.translation.slice(done);

  const [sourceMarks, targetMarks] = [[], []];
  const bySegment = sentences.flatMap((sentence) => sentence.segments.map(() => sentence));
  line.segments.forEach(({ links }, index) => {
    for (const [a, b, c, d] of links ?? []) {
      const [word, range] = [{ kind: "word", link: `${line.line}:${a}` }, bySegment[index].move(inTarget([c, d]))];
      if (!range) continue;
      sourceMarks.push({ ...word, range: inSource([a, b]) });
      targetMarks.push({ ...word, range });
    }
  });
  const warnings = line.warnings.map(({ message, segment, source_ranges, target_ranges }) => {
    const sentence = bySegment[segment];
    const outdated = sentence ? sentence.chosen : sentences.some(({ chosen }) => chosen);
    const ranges = target_ranges.map(inTarget).map((range) => (sentence ? sentence.move(range) : !outdated && range));
    sourceMarks.push(...source_ranges.map((range) => ({ kind: "warned", range: inSource(range) })));
    targetMarks.push(...ranges.filter(Boolean).map((range) => ({ kind: "warned", range })));
    const place = sentence && sentences.length > 1 && `Sentence ${sentences.indexOf(sentence) + 1}`;
    return { place, message: outdated ? `Before your choice: ${message}` : message };
  });
  return { source: line.source, text, sourceMarks, targetMarks, sentences, warnings };
});
