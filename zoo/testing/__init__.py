"""Conformance kits for the authors of plugins. Subclass one in a test file, and pytest runs its checks.

    class TestMyArchitecture(ArchitectureConformance):
        name = "my-architecture"
        options = {"width": 32}

They run on the CPU in a few seconds, and need no data.
"""

from zoo.testing.architectures import ArchitectureConformance
from zoo.testing.catalogs import CatalogConformance
from zoo.testing.exporters import ExporterConformance
from zoo.testing.formats import FormatConformance
from zoo.testing.language_models import LanguageModelConformance
from zoo.testing.objectives import ObjectiveConformance
from zoo.testing.searches import SearchConformance

__all__ = [
    "ArchitectureConformance",
    "CatalogConformance",
    "ExporterConformance",
    "FormatConformance",
    "LanguageModelConformance",
    "ObjectiveConformance",
    "SearchConformance",
]
