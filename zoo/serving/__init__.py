"""`zoo serve`: the pipeline behind three HTTP protocols.

    request ─ guard ─ protocols/ ─ catalog ─ texts or documents ─ batcher ─ pipeline
              who and   what is     which     lines, and their    shared
              how much  asked       model     results put back    batches

Only `config` can be imported without the extra `serve`.
"""
