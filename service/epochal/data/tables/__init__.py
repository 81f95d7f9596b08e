"""Tables: named columns of numbers, dates and words."""
