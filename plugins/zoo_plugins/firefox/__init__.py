"""The files of Firefox's translation models, which Marian writes, for the importer and the exporter alike.

binary       the model file: named tensors, in float32 or int8
config       Marian's settings, which that file holds as YAML
layout       where each tensor of a `transformer-ssru` is in that file
folder       the files' names, and `metadata.json`
"""
