"""A file for each command or group of commands, and the framework that finds and runs them."""
