"""The pay review: roles, the gap, bands, and who is paid below what is expected."""
