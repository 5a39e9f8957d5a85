"""Corpora with a column for each language: CSV, TSV, Excel, JSON and TMX."""
