"""What each group is: names, keywords, profiles, examples and trends."""
