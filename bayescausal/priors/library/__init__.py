"""The ways that a variable can depend on its causes, and the families of its distribution given them."""
