"""Markdown: its blocks, and the inline content of each."""
