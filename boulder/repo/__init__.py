"""The root, safe files, processes, git and the tree id."""
