"""The way of a text through an engine: requests, routing, masking, retries and checks. Nothing here imports torch."""
