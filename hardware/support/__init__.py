"""What every layer of the project shares: errors, progress, safe text and threads."""
