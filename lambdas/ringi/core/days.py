"""The day over which daily caps count."""

from datetime import datetime, timedelta, timezone

from ringi.core.settings import Options


def zone_of(options: Options) -> timezone:
    return timezone(timedelta(hours=options.utc_offset_hours))


def day_of(now: float, options: Options) -> str:
    return datetime.fromtimestamp(now, zone_of(options)).date().isoformat()
