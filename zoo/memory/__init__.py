"""A translation memory: past translations, found again by their words. Nothing here imports torch.

`template` says when two texts are the same but for their numbers, placeholders and tags. `index` holds the entries,
and `files` makes an index from a user's file. `zoo/translation/reuse.py` uses exact matches, and
`zoo/engine/guidance.py` near ones.
"""
