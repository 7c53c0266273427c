"""Who can sign in. Only an administrator makes users, and sets their tenant and groups."""

import hashlib

from aws_cdk import Duration, Fn, Stack
from aws_cdk import aws_cognito as cognito
from constructs import Construct

from ringi.core.directory import DIRECTORY_VARIABLE, DirectoryWiring
from ringi.core.identity import APPROVERS, OPERATORS, POLICY_ADMINS
from ringi.entrypoints.console.lifetimes import TOKEN_SECONDS
from ringi_cdk.functions import Function
from ringi_cdk.settings import Settings
from ringi_cdk.storage import removal_policy

BUILT_IN_GROUPS = (APPROVERS, OPERATORS, POLICY_ADMINS)
# In CDK's spelling. Cognito lets no client write the two `_verified` ones.
_STANDARD_ATTRIBUTES = (
    *("address", "birthdate", "email", "family_name", "fullname", "gender", "given_name"),
    *("last_update_time", "locale", "middle_name", "nickname", "phone_number"),
    *("preferred_username", "profile_page", "profile_picture", "timezone", "website"),
)


class Users(Construct):
    def __init__(
        self, scope: Construct, name: str, settings: Settings, pool: cognito.IUserPool | None
    ) -> None:
        super().__init__(scope, name)
        strict = settings.stage == "prod"
        self._settings, self.is_own = settings, pool is None
        self.pool = pool or self._new_pool(settings)
        # Without a list, a user could write every attribute, the tenant included.
        # A given pool may require any standard one, and Cognito wants those writable.
        standard = dict.fromkeys(("locale",) if self.is_own else _STANDARD_ATTRIBUTES, True)
        self.writable = cognito.ClientAttributes().with_standard_attributes(**standard)
        tenant = (
            [] if settings.pool_tenant else [settings.pool_tenant_claim.removeprefix("custom:")]
        )
        self.readable = self.writable.with_custom_attributes(*tenant)
        self.client = cognito.UserPoolClient(
            self,
            "Client",
            user_pool=self.pool,
            auth_flows=cognito.AuthFlow(user_password=True, user_srp=True),
            disable_o_auth=True,
            prevent_user_existence_errors=True,
            id_token_validity=Duration.seconds(TOKEN_SECONDS) if strict else Duration.hours(1),
            read_attributes=self.readable,
            write_attributes=self.writable,
        )

    def allow_reading(self, reader: Function) -> None:
        """Lets one of Ringi's own functions look up a user and their present groups."""
        wiring = DirectoryWiring(
            pool_id=self.pool.user_pool_id,
            tenant=self._settings.pool_tenant,
            tenant_claim=self._settings.pool_tenant_claim,
        )
        reader.function.add_environment(DIRECTORY_VARIABLE, wiring.model_dump_json())
        actions = ["cognito-idp:AdminGetUser", "cognito-idp:AdminListGroupsForUser"]
        reader.allow(actions, [self.pool.user_pool_arn])

    def _new_pool(self, settings: Settings) -> cognito.IUserPool:
        pool = cognito.UserPool(
            self,
            "Pool",
            self_sign_up_enabled=False,
            sign_in_case_sensitive=False,
            account_recovery=cognito.AccountRecovery.NONE,
            custom_attributes={"tenant": cognito.StringAttribute(max_len=64, mutable=False)},
            password_policy=cognito.PasswordPolicy(
                min_length=12,
                require_lowercase=True,
                require_uppercase=True,
                require_digits=True,
                require_symbols=True,
            ),
            mfa=cognito.Mfa.REQUIRED if settings.stage == "prod" else cognito.Mfa.OPTIONAL,
            mfa_second_factor=cognito.MfaSecondFactor(otp=True, sms=False),
            deletion_protection=settings.keeps_data,
            removal_policy=removal_policy(settings),
        )
        # A prefix must be unique in its region, and the last part of a stack's id is random.
        unique = Fn.select(4, Fn.split("-", Fn.select(2, Fn.split("/", Stack.of(self).stack_id))))
        # A stack may hold two pools. Hashed, because Cognito bans words such as "aws".
        own = hashlib.sha256(settings.name_prefix.encode()).hexdigest()[:8]
        pool.add_domain(
            "Domain",
            cognito_domain=cognito.CognitoDomainOptions(domain_prefix=f"ringi-{own}-{unique}"),
            managed_login_version=cognito.ManagedLoginVersion.NEWER_MANAGED_LOGIN,
        )
        for group in BUILT_IN_GROUPS:
            created = pool.add_group(group.title(), group_name=group)
            created.apply_removal_policy(removal_policy(settings))
        return pool
