"""The compiled log posterior, its gradient and its optimiser.

Rows are worked in short single-precision chunks, in loops plain enough to vectorise; sums over chunks are double.
"""
