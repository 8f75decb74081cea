"""The `feedline` command. docs/command-line.md is its manual."""
