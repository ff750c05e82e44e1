"""Finds the topics of reviews, where a comment may raise several, by grouping the words that raise them."""
