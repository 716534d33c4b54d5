"""`inbox work`: the loop that claims threads and runs a command or an agent client for each."""
