"""The one type of answer, and what it says of graphs and parameters."""
