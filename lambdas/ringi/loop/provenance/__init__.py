"""Work out where the values of a proposed call came from."""
