"""Stage one of reading: from a file of any format to a grid of named columns, as written."""
