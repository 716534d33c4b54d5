"""One module a table. They do not import each other: what spans tables is in `lifecycle`."""
