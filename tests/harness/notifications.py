"""What the notifier would publish, with no bus."""

from ringi.operations.notifications.publisher import _details, _runs_of


def details_of(deployment, wiring, events):
    return _details(deployment, wiring, events, _runs_of(deployment, events))
