"""Files of keyed messages. `tree` is their one model, `patch` splices it, and each format only reads and spells."""
