"""An attempt's life outside any one transaction: what spans the database, git and processes."""
