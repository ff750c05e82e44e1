"""Members vote; the votes become a tree of groups with a confidence and a verdict."""
