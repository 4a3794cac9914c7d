"""What a user asks for. Each option is declared here once, and every front door reads it here.

Nothing heavy is imported, so that the command line's help is quick.
"""
