"""How a network is applied to a batch, a stack or a cine."""
