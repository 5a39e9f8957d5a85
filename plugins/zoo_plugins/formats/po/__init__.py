"""gettext catalogs."""
