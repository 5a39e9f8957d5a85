"""Text before and after a model: lines, languages, sentences, words and tokens. Nothing here imports torch."""
