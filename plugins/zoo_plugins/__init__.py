"""Everything that is built in, announced through the same hooks as anyone else's plugins."""

# ruff: noqa: F401
from zoo_plugins.architectures import zoo_architectures
from zoo_plugins.catalogs import zoo_catalogs
from zoo_plugins.exporters import zoo_exporters
from zoo_plugins.formats import zoo_formats
from zoo_plugins.importers import zoo_importers
from zoo_plugins.language_models import zoo_language_models
from zoo_plugins.metrics import zoo_metrics
from zoo_plugins.objectives import zoo_objectives
from zoo_plugins.pretrained import zoo_pretrained
from zoo_plugins.searches import zoo_searches
