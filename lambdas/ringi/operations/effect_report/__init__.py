"""The effects of a period, each held against its sealed trail."""
