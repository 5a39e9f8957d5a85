"""What a format needs for plurals: the target's categories, and a source text and numbers for each of its forms."""

from zoo.text.plurals import ANY, CATEGORIES, Form, Numbers, Plural, categories, numbers_by_form, with_categories

__all__ = ["ANY", "CATEGORIES", "Form", "Numbers", "Plural", "categories", "numbers_by_form", "with_categories"]
