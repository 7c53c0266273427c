"""A real language model drives the deployed loop. docs/real-model.md has the method."""
