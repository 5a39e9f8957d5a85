"""Text to token ids and back: SentencePiece, `tokenizer.json`, whole words, and the prompts round a text."""
