"""How a user's function becomes part of a plan: traced if it can be, and else run as Python."""
