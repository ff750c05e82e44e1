"""From summary data to one self-contained HTML file."""
