"""Cedar policy sets. Only `engine.py` and `sets.py` load cedarpy, so import those two late."""
