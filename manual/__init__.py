"""What builds the manual. The pages themselves are in docs/."""
