"""The codebook: topics, how each is recognised, the edits made to them, and the model file."""
