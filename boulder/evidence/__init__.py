"""Records: what is signed, with which keys, where it is kept, and what it is worth."""
