"""Reading the cells of users' files and rows."""
