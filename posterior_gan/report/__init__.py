"""From scores to significance, tables and the page."""
