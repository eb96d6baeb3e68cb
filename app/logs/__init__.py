"""Log files: containers become tables of text, layouts name the columns, checks type them."""
