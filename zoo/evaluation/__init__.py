"""Scoring translations against references: test sets, metrics and significance."""
