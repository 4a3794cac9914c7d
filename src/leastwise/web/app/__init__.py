"""The app: from a dropped table to an answer. It builds a `Spec`, and computes nothing itself."""
