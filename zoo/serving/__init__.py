"""`zoo serve`: the pipeline behind three HTTP protocols.

    request ─ guard ─── protocols/ ─ texts or documents ─ served ─ Router ─ batcher ─ pipeline
              who and   what is      lines, and their     the flags as     shared
              how much  asked        results put back     defaults         batches

Only `config` can be imported without the extra `serve`.
"""
