"""Saved models: each format version's own structs, and the migrations between them."""
