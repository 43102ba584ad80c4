"""`python -m crawlpolicy`"""

from crawlpolicy.cli.main import main

main()
