"""Models at rest: their folders and vocabularies, the Hugging Face Hub, import and export."""
