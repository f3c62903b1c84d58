"""The forward passes and the training loop that all commands share."""
