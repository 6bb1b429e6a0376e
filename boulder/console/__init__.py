"""How results look. Nothing here decides anything."""
