"""A company whose systems record every request, and can be told to fail."""

from collections import Counter
from datetime import timedelta

from ringi import (
    Accepted,
    Agent,
    Call,
    Checked,
    Effect,
    Policy,
    PreconditionFailed,
    Step,
    Toolbox,
    ToolError,
    procedure,
    tool,
)
from ringi.testing import call

STEPS = ("create_account", "grant_licence", "order_laptop")
UNDOS = ("close_account", "revoke_licence", "cancel_order")


def refuse(call):
    raise ToolError("refused", "The service said no.")


def lose_the_answer(call):
    raise ConnectionResetError


def accept(call):
    return Accepted("PO-1", within=timedelta(days=30))


class Company:
    def __init__(self, on_failure="undo", *, without_undo=(), groups=None, check=None, **policy):
        # Each write that reached its system, in order.
        self.log = []
        # By a tool's name, or by its name and entity: what happens in place of a plain success.
        self.faults, self.failing_checks, self.previews = {}, {}, {}
        self.tools, groups = {}, groups or {}
        for name, reverser in zip(STEPS, UNDOS, strict=True):
            undo = self._write(reverser, None, groups)
            self._write(name, None if name in without_undo else undo, groups)

        @tool(
            effect=Effect(operation="pay", entity="invoice"),
            check=lambda args, call: self._check("pay", args.invoice),
        )
        def pay(invoice: str, yen: int, call: Call) -> str | Accepted:
            """Pay an invoice."""
            return self._act("pay", invoice, call)

        @procedure(uses=[self.tools[name] for name in STEPS], on_failure=on_failure, check=check)
        def onboard(employee: str) -> list[Step]:
            """Set up a new employee."""
            return [Step(self.tools[name], employee=employee) for name in STEPS]

        @procedure(uses=[pay], on_failure=on_failure)
        def pay_all(amounts: list[int], batch: str = "A") -> list[Step]:
            """Pay some invoices."""
            return [Step(pay, invoice=f"{batch}{n}", yen=yen) for n, yen in enumerate(amounts, 1)]

        self.tools |= {"pay": pay, "onboard": onboard, "pay_all": pay_all}
        self.policy = policy

    def _write(self, name, undo, groups):
        def check(args, call):
            has_account = self.standing()["create_account", args.employee] or any(
                step.employee == args.employee
                for step in call.earlier_steps(self.tools["create_account"])
            )
            if name == "grant_licence" and not has_account:
                raise PreconditionFailed("no_account", "The employee has no account.")
            return self._check(name, args.employee)

        def write(employee: str, call: Call) -> str | Accepted:
            """Change one system."""
            return self._act(name, employee, call)

        write.__name__ = name
        effect = Effect(operation=name, entity="employee", undo=undo)
        group = groups.get(name, "approvers")
        self.tools[name] = tool(effect=effect, check=check, approver_group=group)(write)
        return self.tools[name]

    def _check(self, name, entity):
        if fault := self.failing_checks.get((name, entity)) or self.failing_checks.get(name):
            fault(None)
        return Checked(preview=self.previews.get(name, {}))

    def _act(self, name, entity, call):
        fault = self.faults.get((name, entity)) or self.faults.get(name)
        returned = fault(call) if fault else None
        self.log.append((name, entity))
        return returned or f"{name} {entity}"

    def standing(self):
        done = Counter(each for each in self.log if each[0] not in UNDOS)
        undone = Counter((STEPS[UNDOS.index(n)], e) for n, e in self.log if n in UNDOS)
        return done - undone

    @property
    def done(self):
        return [name for name, _ in self.log]

    def _holder(self, also, policy):
        policy = self.policy | policy
        listed = {*policy.get("unattended", ()), *policy.get("self_confirmed", ())}
        gated = [name for name in ("onboard", "pay_all", *also) if name not in listed]
        policy["approval_required"] = [*gated, *policy.get("approval_required", ())]
        tools = [self.tools[name] for name in ("onboard", "pay_all", *also)]
        return {"tools": tools, "policy": Policy(**policy)}

    def agent(self, *also, **policy):
        about = {"instructions": "Help.", "description": "Sets people up."}
        return Agent(name="desk", **about, **self._holder(also, policy))

    def toolbox(self, *also, **policy):
        return Toolbox(name="office", **self._holder(also, policy))


def onboard(desk, employee="E-7", **options):
    return desk.ask("Set them up.", [call("onboard", employee=employee), "OK."], **options)


def pay_all(desk, amounts, batch="A", **options):
    return desk.ask("Pay them.", [call("pay_all", amounts=amounts, batch=batch), "OK."], **options)


def outcomes(run, index=0):
    return [step.outcome for step in run.calls[index].steps]
