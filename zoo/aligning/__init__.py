"""Sentence alignment: finding which parts of a document and of its translation belong together. It needs no torch."""
