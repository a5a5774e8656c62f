"""Expected values, budgets, numeric gradients, and the comparison of a kernel's results with them."""
