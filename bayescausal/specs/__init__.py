"""How a variable depends on its causes: priors, densities, forward draws and the PyMC form."""
