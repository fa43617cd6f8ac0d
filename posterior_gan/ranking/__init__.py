"""Human ranking, as in the paper's Table 2."""
