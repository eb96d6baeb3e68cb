"""Log files: containers become tables of text, formats name the columns, checks type them."""
