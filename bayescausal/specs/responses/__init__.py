"""The distribution of a variable given its linear predictors."""
