"""The SQL store, which holds the only truth. Functions run in their caller's transaction."""
