"""Table 1, tests, effect sizes and feature rankings."""
