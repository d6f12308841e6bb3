import pytest

from jobs.runner import api_errors


@pytest.mark.parametrize(
    ("error", "said", "is_held"),
    [
        ("account_on_hold", "Anything.", True),
        ("unknown", "API Error: 400 Please review the new CONSUMER TERMS to keep sending messages.", True),
        ("unknown", "API Error: 400 You’ve run out of extra-usage.", True),
        ("invalid_request", "You must accept our updated Terms of Service.", True),
        ("unknown", "API Error: 400 This organization has been disabled.", True),
        ("unknown", "API Error: 400 You have reached your specified API usage limits.", True),
        ("unknown", "API Error: 402 Payment required", True),
        ("unknown", "API Error: 400 Extra usage is required for long context requests.", False),
        ("unknown", "API Error: 400 messages.3: Extra inputs are not permitted", False),
        (None, "I updated the Consumer Terms page.", False),
    ],
)
def test_only_an_error_of_the_account_holds_the_queue_and_it_keeps_the_session(error, said, is_held):
    hold = api_errors.ending_for(error, said).hold
    assert (hold and hold.reason) == ("login" if is_held else None)
    assert api_errors.is_dead_end(error, said, is_resumed=True, has_answered=False) != is_held
