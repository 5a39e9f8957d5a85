"""One loaded model: tokens, batches, workers, search, scoring, alignment and ensembles."""
