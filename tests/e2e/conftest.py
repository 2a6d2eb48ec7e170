import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness import Lab  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def signals_as_on_a_terminal():
    """`nohup` and `&` ignore some signals, and every job of a test would inherit that."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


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
