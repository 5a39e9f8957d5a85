"""Export to CTranslate2: `layers` fills its specification, and `folder` adds the vocabularies and an example."""
