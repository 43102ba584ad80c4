"""Size limits for a policy and its files, checked early so that huge input stays cheap."""

MAX_POLICY_BYTES = 512_000
MAX_NESTING = 20
# These two count what aliases expand to.
MAX_VALUES = 50_000
MAX_EXPANDED_CHARACTERS = 5_000_000

MAX_NAME_LENGTH = 200
MAX_URL_LENGTH = 8_192
MAX_URL_LIST_BYTES = 256_000_000
MAX_URL_LIST_PROBLEMS = 20
MAX_DURATION_DAYS = 3_650
# The largest number that an INTEGER column holds in every store.
MAX_COUNT = 2**31 - 1
