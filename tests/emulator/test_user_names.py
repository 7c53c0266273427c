"""A pool decides whether the letter case of a user's name matters."""

import pytest

from tests.emulator.account import unique


def pool_with_mori(cognito, *, case_sensitive):
    names = {"CaseSensitive": case_sensitive}
    pool = cognito.create_user_pool(PoolName=unique(), UsernameConfiguration=names)["UserPool"]
    cognito.admin_create_user(UserPoolId=pool["Id"], Username="mori", MessageAction="SUPPRESS")
    return pool["Id"]


def test_only_a_pool_that_ignores_case_finds_another_spelling(account):
    cognito = account.client("cognito-idp")
    lenient, strict = (pool_with_mori(cognito, case_sensitive=each) for each in (False, True))
    assert cognito.admin_get_user(UserPoolId=lenient, Username="MORI")["Username"] == "mori"
    with pytest.raises(cognito.exceptions.UserNotFoundException):
        cognito.admin_get_user(UserPoolId=strict, Username="MORI")
