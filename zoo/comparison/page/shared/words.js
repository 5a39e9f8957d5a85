// Words in any script, and those in which several translations of one text differ.

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

// A text in pieces that join to it again: words, and what lies between them.
export const wordsOf = (text) => Array.from(segmenter.segment(text), (part) => part.segment);

// A test of whether a word is in at most half of these texts.
export function rareAmong(texts) {
  const vocabularies = texts.map((text) => new Set(wordsOf(text)));
  return (word) => word.trim() !== "" && vocabularies.filter((words) => words.has(word)).length <= texts.length / 2;
}
