"""`zoo augment`: training pairs from text in the target language alone."""
