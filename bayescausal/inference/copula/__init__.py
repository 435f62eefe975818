"""The model with no direction: each column has a free shape, and a copula joins them."""
