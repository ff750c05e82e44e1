"""Reading and writing files, and the role of each column."""
