"""Results as JSON, HTML, Markdown, JUnit XML and terminal text, and their merges and differences."""
