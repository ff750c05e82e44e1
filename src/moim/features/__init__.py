"""From a table or from comments to one matrix."""
