"""Where the table is among a file's rows: its header, and the rows that are not data."""
