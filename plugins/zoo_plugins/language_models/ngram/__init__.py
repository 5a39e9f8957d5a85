"""N-gram language models: `counts` finds the n-grams, `smoothing` gives them probabilities, `model` looks them up."""
