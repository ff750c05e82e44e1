"""A local server on which results are made, read and corrected in the browser."""
