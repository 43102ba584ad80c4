"""An event loop whose clock jumps to the next timer, so that hours pass at once."""

import asyncio
import selectors


class _Jumping(selectors.DefaultSelector):
    """A selector that advances its clock instead of waiting."""

    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits, and no timer is set"
        self.now += max(timeout, 1e-9)
        return []


class FakeTimeLoop(asyncio.SelectorEventLoop):
    """An event loop whose clock jumps to the next timer."""

    def __init__(self):
        self._jumping = _Jumping()
        super().__init__(self._jumping)

    def time(self):
        return self._jumping.now


def run_on_fake_time(coroutine):
    with asyncio.Runner(loop_factory=FakeTimeLoop) as runner:
        return runner.run(coroutine)
