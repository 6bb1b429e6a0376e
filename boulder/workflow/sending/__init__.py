"""The handoff's steps: packet, review and send, and the log of what left."""
