"""`crawlpolicy run` as the child process of `crawlpolicy.api.run`."""

import signal
import sys


def main(descriptor: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # No traceback for Ctrl-C during the imports.
    from crawlpolicy.cli.crawling import run
    from crawlpolicy.runs.caller import DESCRIPTOR_SETTING, Caller

    arguments = Caller(descriptor).arguments()
    policy = arguments.pop("policy")
    variables = [f"{name}={value}" for name, value in arguments.items()]
    run(policy, variables, settings=[f"{DESCRIPTOR_SETTING}={descriptor}"])


if __name__ == "__main__":
    main(int(sys.argv[1]))
