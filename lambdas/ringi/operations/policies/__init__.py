"""What a member of `policy_admins` does: try a Cedar set on past calls, and publish it."""
