"""What may leave the workspace, and how it gets there."""
