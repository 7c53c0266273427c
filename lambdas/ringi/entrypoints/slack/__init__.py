"""Approvals in Slack.

Three functions share the work. The receiver checks a request's signature, queues it and answers at
once. The next serves those requests, which are votes and linking codes. The messenger sends each
approval to the people who may decide it, and keeps their messages up to date.
"""
