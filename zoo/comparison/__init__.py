"""`zoo compare`: systems (`systems`) translate a test set (`texts`) and are judged (`judging`), and the results
become a table (`table`) and a page (`report`, from the files in `page/`). None of this is a public Python API."""
