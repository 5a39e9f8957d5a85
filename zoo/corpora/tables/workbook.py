"""Excel workbooks, with each cell as the text that a spreadsheet shows."""

import warnings
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from zoo.corpora.tables.number_formats import shown
from zoo.corpora.tables.table import HEAD, Row, Sheet, filled
from zoo.errors import ZooError
from zoo.text.lines import open_bytes


def sheets(path: Path) -> list[Sheet]:
    """A workbook's sheets that are not hidden."""

    def damaged(error: Exception) -> ZooError:
        return ZooError(f"{path} is not a readable workbook ({error}). Save it again as .xlsx, with no password.")

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # Some programs write a size that is too small.
        try:
            for number, cells in enumerate(sheet.iter_rows(), 1):
                yield number, [_text(cell) for cell in cells]
        except Exception as error:
            raise damaged(error) from error

    with open_bytes(path) as file:
        content = BytesIO(file.read())
    warnings.filterwarnings("ignore", module="openpyxl")  # They are about styles and extensions, not about the text.
    try:
        book = load_workbook(content, read_only=True, data_only=True)
    except Exception as error:  # openpyxl lets the errors of zip, XML and its own classes through.
        raise damaged(error) from error
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    return [Sheet(list(islice(filter(filled, rows(sheet)), HEAD)), partial(rows, sheet)) for sheet in visible]


def _text(cell: Any) -> str | None:
    """What a cell shows. One whose formula failed is empty, and one with half of a character is None."""
    if cell.value is None or cell.data_type == "e":
        return ""
    if not isinstance(cell.value, str):
        return shown(cell.value, cell.number_format)
    try:  # An escape such as _xD83D_ is a unit of UTF-16, and an emoji takes two.
        return unescape(cell.value).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        return None
