"""argv in; an envelope and an exit code, or a view for people, out."""
