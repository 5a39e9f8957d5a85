"""`zoo sync`: keeping a project's translations up to date, without ever replacing what a person wrote.

    config ─ pairs ─ layouts ─ linking ─ planning ─ translating ─ layouts ─ lock
    zoo.toml  files  read      units to  what to    the model,    write     zoo.lock
                     units     records   do         the memory

Every file is a list of units, and the lock has a record of each. One algorithm, in `planning`, compares the three. The
layouts only read and write: keyed messages, text, packages such as Word's, and files that are copied.
"""
