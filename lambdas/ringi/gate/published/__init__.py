"""The Cedar set that a tenant publishes with no deployment: its versions, and how they change."""
