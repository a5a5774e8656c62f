"""Known failures: their files, their patterns, what they cover, and drafts of new ones."""
