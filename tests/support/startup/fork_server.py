"""What the fork server imports. The tests' own process needs only `preloaded.run`."""

import preloaded

preloaded.preload()
