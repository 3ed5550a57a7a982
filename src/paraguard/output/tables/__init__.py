"""Every table: of one run, of a comparison, and beside the paper's figures."""
