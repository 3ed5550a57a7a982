"""Charts of a comparison. One drawing gives the report's SVG, a paper's PDF, and a PNG."""

from importlib.util import find_spec

from paraguard.errors import ParaguardError

if not find_spec("matplotlib"):
    raise ParaguardError("The report and the charts need the `report` extra: pip install matplotlib")
