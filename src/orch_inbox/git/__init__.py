"""Everything that runs git. Nothing here knows the database."""
