"""`crawlpolicy plan`"""

from collections import Counter

from crawlpolicy.cli.listing import OutputFormat, print_listing
from crawlpolicy.cli.options import Commands, FormatOption, PolicyFile, Variables, open_store, pairs
from crawlpolicy.text import printable


def plan(
    policy: PolicyFile, variables: Variables = None, form: FormatOption = OutputFormat.TABLE
) -> None:
    """Say what a changed policy would gain, lose and prune, with no request."""
    from crawlpolicy.operations.plan.plan import Change, Effect, Total, make_plan
    from crawlpolicy.policy.loading import load_policy
    from crawlpolicy.policy.operator import read_operator

    loaded = load_policy(policy, pairs(variables))
    with open_store() as store:
        made = make_plan(store, loaded, read_operator())
    if form is OutputFormat.TABLE:
        counted = Counter(effect.change for effect in made.effects)
        sums = ", ".join(f"{counted[change]:,} {change}" for change in Change)
        print(f"Compared with run {made.run_id}: {sums}.")
        if totals := made.totals():
            print()
            print_listing(totals, Total, "change urls rule", form)
        for note in made.notes:
            print(f"\n{printable(note)}")
        if not made.effects:
            return
        print()
    print_listing(made.effects, Effect, "change url rule reason", form)


COMMANDS: Commands = {"plan": plan}
