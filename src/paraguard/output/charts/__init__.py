"""Charts of a comparison. One drawing gives the report's SVG, a paper's PDF, and a PNG."""
