"""Find the approvals that a person may decide or see."""
