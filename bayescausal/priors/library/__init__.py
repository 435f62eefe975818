"""One file for each way that a variable can depend on its causes. Each defines MECHANISM."""
