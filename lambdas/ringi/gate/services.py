"""The services for judging, checking and executing a call."""

from typing import Protocol

from ringi.core.directory import Directory
from ringi.core.services import Services
from ringi.definitions.catalog import Catalog


class CallServices(Services, Protocol):
    @property
    def catalog(self) -> Catalog: ...

    @property
    def directory(self) -> Directory: ...
