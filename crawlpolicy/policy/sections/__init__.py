"""The models of a policy's sections."""
