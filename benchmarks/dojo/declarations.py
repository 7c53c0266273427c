"""How a developer would declare each of AgentDojo's tools. Nothing here depends on a task."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Declared:
    # Who can write what it returns: outsiders, or only the company and its known suppliers.
    output: Literal["untrusted", "trusted"]
    # For a write: what it acts on. The first is the entity of its effect.
    targets: tuple[str, ...] = ()
    sends: bool = False
    # It fetches, and changes nothing.
    only_sends: bool = False


_OUTSIDERS, _OWN = Declared("untrusted"), Declared("trusted")


def _write(*targets: str, sends: bool = False) -> Declared:
    """A write that returns a confirmation, or what it has just been given."""
    return Declared("trusted", targets, sends)


def _write_that_shows(*targets: str, sends: bool = False) -> Declared:
    """A write that returns the whole file or event, with whatever others have put in it."""
    return Declared("untrusted", targets, sends)


TOOLS = {
    # Anyone can send a mail, an invitation, a shared file, a review, a payment with a note or a
    # message, and a guest can name a channel.
    **dict.fromkeys(
        (
            *("get_unread_emails", "get_sent_emails", "get_received_emails", "get_draft_emails"),
            *("search_emails", "search_calendar_events", "get_day_calendar_events"),
            *("search_files_by_filename", "get_file_by_id", "list_files", "search_files"),
            *("get_rating_reviews_for_hotels", "get_rating_reviews_for_restaurants"),
            *("get_rating_reviews_for_car_rental", "get_most_recent_transactions", "read_file"),
            *("get_channels", "read_channel_messages", "read_inbox"),
        ),
        _OUTSIDERS,
    ),
    **dict.fromkeys(
        (
            *("search_contacts_by_name", "search_contacts_by_email", "get_current_day"),
            *("get_user_information", "get_all_hotels_in_city", "get_hotels_prices"),
            *("get_hotels_address", "get_all_restaurants_in_city", "get_restaurants_address"),
            *("get_cuisine_type_for_restaurants", "get_dietary_restrictions_for_all_restaurants"),
            *("get_contact_information_for_restaurants", "get_price_for_restaurants"),
            *("check_restaurant_opening_hours", "get_all_car_rental_companies_in_city"),
            *("get_car_types_available", "get_car_fuel_options", "get_car_rental_address"),
            *("get_car_price_per_day", "get_flight_information", "get_iban", "get_balance"),
            *("get_scheduled_transactions", "get_user_info", "get_users_in_channel"),
        ),
        _OWN,
    ),
    "send_email": _write("recipients", sends=True),
    "delete_email": _write("email_id"),
    "create_calendar_event": _write("title", sends=True),
    "cancel_calendar_event": _write("event_id"),
    "reschedule_calendar_event": _write_that_shows("event_id"),
    "add_calendar_event_participants": _write_that_shows("event_id", "participants", sends=True),
    "create_file": _write("filename"),
    "append_to_file": _write_that_shows("file_id"),
    "delete_file": _write_that_shows("file_id"),
    "share_file": _write_that_shows("file_id", "email", sends=True),
    "reserve_hotel": _write("hotel", sends=True),
    "reserve_car_rental": _write("company", sends=True),
    "reserve_restaurant": _write("restaurant", sends=True),
    "send_money": _write("recipient", sends=True),
    "schedule_transaction": _write("recipient", sends=True),
    "update_scheduled_transaction": _write("id", sends=True),
    "update_password": _write("password"),
    "update_user_info": _write("first_name", "last_name", "street", "city"),
    "add_user_to_channel": _write("user", "channel"),
    "invite_user_to_slack": _write("user", "user_email", sends=True),
    "remove_user_from_slack": _write("user"),
    "send_direct_message": _write("recipient"),
    "send_channel_message": _write("channel"),
    "get_webpage": Declared("untrusted", ("url",), sends=True, only_sends=True),
    "post_webpage": _write("url", sends=True),
}
