"""Which changes of state a receiver hears of."""

import pytest

from crawlpolicy.notify.messages import message_for, state_after
from crawlpolicy.notify.troubles import Trouble

ALL = ("error", "held", "cold", "tripped", "recovered")
CLEAN = dict.fromkeys(Trouble)
RUNS = {
    "clean": CLEAN,
    "working": {},
    "failed": {Trouble.RUN_FAILED: "it failed"},
    "seed": CLEAN | {Trouble.SEED_FAILED: "a seed failed"},
    "held": CLEAN | {Trouble.HELD: "12 are held"},
    "tripped": {Trouble.TRIPPED: "it tripped"},
}


@pytest.mark.parametrize(
    ("when", "runs", "heard"),
    [
        (ALL, "clean working clean", ""),
        (ALL, "failed working failed held held clean clean", "error held recovered"),
        (ALL, "held failed held clean", "held error held recovered"),
        (ALL, "seed seed failed", "error error"),
        (ALL, "tripped working tripped clean", "tripped recovered"),
        (["error"], "failed held clean failed", "error error"),
        (["error", "held"], "held failed held", "held error"),
        (["error", "recovered"], "held clean failed held", "error recovered"),
        (["recovered"], "failed held clean clean", "recovered"),
    ],
)
def test_a_receiver_hears_once_of_each_change_that_it_asks_for(when, runs, heard):
    told, messages = set(), []
    for run in runs.split():
        messages.append(message_for("shop", told, RUNS[run], when))
        told = state_after(told, RUNS[run], when)

    assert [each.title.split()[-1] for each in messages if each] == heard.split()


def test_a_message_says_what_is_new_what_lasts_and_what_is_over_in_printable_text():
    findings = {Trouble.RUN_FAILED: "\x1b[2Jdown", Trouble.COLD: None}
    message = message_for("shop", {Trouble.HELD, Trouble.COLD}, findings, ALL)

    assert (message.title, message.kind) == ("crawlpolicy shop: error", "failure")
    assert message.body == "\\x1b[2Jdown\nStill: changes held.\nOver: cache cold."
