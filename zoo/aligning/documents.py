drafts=None
