"""The whole job: from data to a result, a model and the output files."""
