"""The route for back ends, and the filters of the listings."""

import pytest
from pydantic import ValidationError

from ringi.core.identity import Bearer
from ringi.core.issuers import Issuer, bearer_of
from ringi.core.storage.store import Delete
from ringi.entrypoints.api.app import app
from ringi.entrypoints.api.openapi import document_of
from ringi.gate.ledger.claim_names import claim_name
from tests.later.api import operator, request
from tests.later.vendor import Vendor, pay, receipt

ISSUER = Issuer(
    url="https://id.example.com",
    audience="ringi",
    user_prefix="shop:",
    tenant="tenant-a",
    back_ends={"payments": "tenant-a", "shop": "tenant-a", "abroad": "tenant-b"},
    services={"job": "billing"},
    settles={"payments": ["pay"], "job": ["pay"], "abroad": ["pay"]},
)
PAID = {"tool": "pay", "reference": "T-1", "happened": True, "result": receipt()}


@pytest.fixture
def desk(sandbox):
    return sandbox(Vendor().agent, services={"billing": {"tenant": "tenant-a"}})


def token(subject):
    return bearer_of(ISSUER, {"sub": subject})


def listed(desk, **query):
    status, page = request(desk, operator("olga"), "GET", "/v1/effects", **query)
    assert status == 200, page
    return [each["arguments"]["invoice"] for each in page["items"]]


@pytest.mark.parametrize(
    ("subject", "name"), [("payments", "payments"), ("job", "service:billing")]
)
def test_a_listed_machine_settles_in_its_own_tenant(desk, subject, name):
    key = pay(desk).calls[0].key
    answer = request(desk, token(subject), "POST", "/v1/settlements", PAID)
    assert answer == (200, {"outcome": "settled", "key": key})
    assert desk.effects()[0].settled_by_user == name


@pytest.mark.parametrize(
    "bearer",
    [
        token("shop"),
        token("abroad"),
        token("a-customer"),
        operator("olga"),
        Bearer(caller=token("job").caller.but(client="agent", toolbox="bills")),
    ],
)
def test_nobody_else_does(desk, bearer):
    pay(desk)
    status, problem = request(
        desk, bearer, "POST", "/v1/settlements", PAID | {"tenant": "tenant-a"}
    )
    assert (status, problem["code"], desk.effects()[0].state) == (403, "not_permitted", "accepted")


def test_a_back_end_still_names_a_customer_on_every_other_route(desk):
    assert request(desk, token("payments"), "GET", "/v1/runs")[1]["code"] == "no_customer"


def test_an_issuer_cannot_let_a_person_settle():
    with pytest.raises(ValidationError, match="list it in back_ends or services"):
        Issuer.model_validate(ISSUER.model_dump() | {"settles": {"a-customer": ["pay"]}})


def test_an_effect_is_found_by_any_name_that_the_downstream_knows(desk):
    pay(desk, "INV-1"), pay(desk, "INV-2")
    first, second = (each.idempotency_key for each in desk.effects())
    desk.settle("T-1", happened=False)
    pay(desk, "INV-1")
    assert listed(desk, idempotency_key=first) == listed(desk, reference="T-3") == ["INV-1"]
    assert listed(desk, idempotency_key=second, state="accepted") == ["INV-2"]
    assert listed(desk, idempotency_key=second, state="done") == []
    assert listed(desk, idempotency_key=second, reference="T-3") == []
    assert listed(desk, idempotency_key="abc") == listed(desk, idempotency_key="0" * 32) == []
    # Release 0.1.0 stored no such record.
    desk._store.commit([Delete(claim_name("tenant-a", "pay", "idempotency_key", second).key())])
    assert listed(desk, idempotency_key=second) == ["INV-2"]


def test_a_contradicted_effect_is_listed_apart_and_under_its_state(desk):
    pay(desk, "INV-1"), pay(desk, "INV-2")
    for happened in (True, False):
        request(
            desk,
            token("job"),
            "POST",
            "/v1/settlements",
            PAID | {"happened": happened, "result": None},
        )
    assert listed(desk, questioned="true") == listed(desk, state="done") == ["INV-1"]
    assert listed(desk, state="accepted") == ["INV-2"]


def test_every_listing_refuses_a_filter_that_it_does_not_know(desk):
    listings = [
        path
        for path, methods in document_of(app)["paths"].items()
        if "get" in methods and "{" not in path
    ]
    assert {"/v1/effects", "/v1/runs", "/v1/approvals", "/v1/sessions"} < set(listings)
    for path in listings:
        status, problem = request(desk, operator("olga"), "GET", path, stat="done")
        assert (status, "'stat'" in problem["detail"]) == (422, True), path
