"""Sequence-level distillation (Kim and Rush 2016): a small student learns from what a large teacher makes of a text."""
