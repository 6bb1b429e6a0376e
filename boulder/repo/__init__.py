"""The root, safe files, processes, git, the tree and the one cache."""
