"""Comments to vectors: cleaning, words, pretrained meaning, and the phrases that name topics."""
