"""From an input to its result: routing, the runner, the cohort, and the Ignite evaluator over them."""
