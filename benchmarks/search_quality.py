"""Asks the synced PostgreSQL manual thirty questions: `python -m benchmarks.search_quality NAME`.

The questions are model-labelled, and were written before the ranking.
"""

import argparse
import sys
from pathlib import Path, PurePosixPath

from crawlpolicy import api

TARGET = 0.8


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="the policy that has synced the manual")
    name = parser.parse_args().name
    lines = Path(__file__).with_name("search_questions.tsv").read_text().splitlines()
    right = 0
    for question, answers in (line.split("\t") for line in lines):
        pages = [PurePosixPath(each.document).stem for each in api.search(name, question, limit=5)]
        if set(pages) & set(answers.split()):
            right += 1
        else:
            print(f"Missed: {question} ({', '.join(pages)})")
    print(f"{right} of {len(lines)} have a right page among the top five chunks.")
    return int(right < TARGET * len(lines))


if __name__ == "__main__":
    sys.exit(main())
