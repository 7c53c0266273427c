"""A client of the user pool, for a function that sends browsers to Cognito's sign-in page."""

from aws_cdk import Duration
from aws_cdk import aws_cognito as cognito
from constructs import Construct

from ringi.core.settings import ConsoleWiring
from ringi.entrypoints.console.lifetimes import TOKEN_SECONDS
from ringi_cdk.settings import Settings
from ringi_cdk.users import Users


def sign_in_client(
    scope: Construct,
    settings: Settings,
    users: Users,
    *,
    url: str,
    lasts: Duration,
    rotation_grace: Duration | None = None,
) -> ConsoleWiring:
    """The browser comes back to `url`/signed-in. Its sign-in can be renewed for `lasts`."""
    providers = ("COGNITO", *settings.identity_providers)
    client = cognito.UserPoolClient(
        scope,
        "Client",
        user_pool=users.pool,
        # The sign-in page uses SRP. The client has no secret, and PKCE binds each code.
        auth_flows=cognito.AuthFlow(user_srp=True),
        o_auth=cognito.OAuthSettings(
            flows=cognito.OAuthFlows(authorization_code_grant=True),
            scopes=[cognito.OAuthScope.OPENID],
            callback_urls=[f"{url}/signed-in"],
            logout_urls=[f"{url}/signed-out"],
        ),
        supported_identity_providers=list(
            map(cognito.UserPoolClientIdentityProvider.custom, providers)
        ),
        id_token_validity=Duration.seconds(TOKEN_SECONDS),
        access_token_validity=Duration.seconds(TOKEN_SECONDS),
        refresh_token_validity=lasts,
        refresh_token_rotation_grace_period=rotation_grace,
        # This also gives each token the `origin_jti` claim, by which a sign-out is recorded.
        enable_token_revocation=True,
        prevent_user_existence_errors=True,
        read_attributes=users.readable,
        write_attributes=users.writable,
    )
    # Without a style, managed login serves no page. A pool of the user's may not have it.
    if users.is_own:
        cognito.CfnManagedLoginBranding(
            scope,
            "SignInStyle",
            user_pool_id=users.pool.user_pool_id,
            client_id=client.user_pool_client_id,
            use_cognito_provided_values=True,
        )
    return ConsoleWiring(
        url=url, pool_id=users.pool.user_pool_id, client_id=client.user_pool_client_id
    )
