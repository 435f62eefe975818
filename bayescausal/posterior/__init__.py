"""The answer to every question: a posterior over graphs, and what can be asked of it."""
