"""Finding checks, running them and reading their outcomes."""
