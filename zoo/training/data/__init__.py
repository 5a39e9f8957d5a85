"""From corpora to training batches: read, check, hold out, tokenize, mix and pad."""
