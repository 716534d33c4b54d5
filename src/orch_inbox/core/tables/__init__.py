"""One module a table, with its SQL. What spans tables is in `rules`."""
