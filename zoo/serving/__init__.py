"""`zoo serve`: the pipeline behind three HTTP protocols.

    request ─ guard ─── protocols/ ─ texts or documents ─ served ─ Router ─ batcher ─ pipeline
              who and   what is      lines, and their     the flags as     shared
              how much  asked        results put back     defaults         batches

Under `auto`, `on_demand` adds to `served` the `choices` of models and their `pool` in memory. `memories` has each key's
corrections, and `references` the server's own glossaries and memories. What they do in threads, `waiting` waits for.

Only `config` can be imported without the extra `serve`.
"""
