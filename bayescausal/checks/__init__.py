"""Does the model fit, and did the computation converge?"""
