"""The part that is deployed: a support agent, behind the campaign's wrapper."""
