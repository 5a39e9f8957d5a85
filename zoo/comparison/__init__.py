"""`zoo compare`: `systems` translate a test set and are scored, and the `results` become a `table` and a page
(`report`, from the files in `page/`). None of this is a public Python API."""
