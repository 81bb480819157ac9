"""Defaults and upper limits for tool arguments, for replies, and for the documents and images that the hub reads."""

DEFAULT_RESULTS = 10
DEFAULT_RESULTS_PER_SITE = 3
DEFAULT_PAGE_CHARS = 3000

MAX_RESULTS = 20
MAX_OFFSET = 1_000
MAX_PAGE_CHARS = 15_000
MAX_REPLY_CHARS = 20_000
MAX_KEYWORD_CHARS = 256
MAX_OTHER_WORDINGS = 4
MAX_LINK_CHARS = 3000
MAX_ADDRESSES = 50
MAX_LIKE_CHARS = 3000
MAX_EXCLUDED_WORDS = 20
MAX_ITEMS_PER_READ = 10
MAX_COUNTED_TAGS = 100
MAX_USES_PER_ADDRESS = 20
"""How many of one site's items are named for each address in a search for several addresses."""
MAX_DOCUMENT_BYTES = 20 * 1024 * 1024
MAX_JSON_INDEX_BYTES = 200 * 1024 * 1024
MAX_CONNECTIONS = 10
MAX_IMAGE_BYTES = 20 * 1024 * 1024
MAX_IMAGE_PIXELS = 50_000_000

# What an image is shrunk to for a model.
PICTURE_SIDE = 768
PICTURE_BYTES = 150_000

DOCUMENT_TOO_LARGE = f"it is over {MAX_DOCUMENT_BYTES >> 20} MB; split it"
