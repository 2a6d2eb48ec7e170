import ctypes
import os
import signal
import struct

import pytest

pytest.register_assert_rewrite("harness")

from harness import Lab  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def signals_as_on_a_terminal():
    """`nohup` and `&` ignore some signals, and every job of a test would inherit that."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="session", autouse=True)
def turns_longer_than_a_tick():
    """Jobs here read their CPU clocks all the time, and each reading lets the scheduler end a turn
    between two ticks. Beside other tests, such a job can use 0.1 s and meet no tick, and so get no
    sample. Linux 6.12 and later take this length of turn, and jobs inherit it."""
    sched_setattr = {"x86_64": 314, "aarch64": 274}[os.uname().machine]
    size, turn_ns = 48, 5_000_000
    attributes = struct.pack("IIQiIQQQ", size, os.SCHED_OTHER, 0, os.nice(0), 0, turn_ns, 0, 0)
    ctypes.CDLL(None).syscall(sched_setattr, 0, attributes, 0)


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    """For recordings that several tests of one file only read."""
    lab = Lab(tmp_path_factory.mktemp("shared"))
    yield lab
    lab.close()


@pytest.fixture(scope="module")
def chromium():
    from browser import Browser  # Only the page's tests need selenium.
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def show(chromium):
    def opened(lab, *arguments):
        lab.analyze("html", *arguments, "-o", "page.html")
        chromium.open(lab.folder / "page.html")
        return chromium

    yield opened
    chromium.check_quiet()
