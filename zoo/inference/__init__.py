"""Running a model on text: `Translator` and `Predictor`, the stages of their pipeline, batches and ensembles."""
