"""Stage two of reading: guessing each column's type and notation, to make a grid a table."""
