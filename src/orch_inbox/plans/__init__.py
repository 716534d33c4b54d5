"""Plan files: read, checked and turned into task specs. Nothing here touches the database."""
