"""Test an agent with no stack: Ringi's own rules and storage code, in this process."""

from ringi.core.errors import Refused
from ringi.testing.crashes import crash_test
from ringi.testing.proxy import Proxy
from ringi.testing.sandbox import Sandbox
from ringi.testing.scripts import call
from ringi.testing.trials import CrashReport, Trial

__all__ = ["CrashReport", "Proxy", "Refused", "Sandbox", "Trial", "call", "crash_test"]
