"""The work that is timed. Each module here has a list `ROWS`, and its name selects them all."""

import importlib
import pkgutil

from row import Row

TOPICS: dict[str, list[Row]] = {
    module.name: importlib.import_module(f"rows.{module.name}").ROWS
    for module in pkgutil.iter_modules(__path__)
}
ROWS = [row for topic in TOPICS.values() for row in topic]
