"""What is known of coded rows: figures derived from their mentions, `Result`, and the folder that holds it."""
