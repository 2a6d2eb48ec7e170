"""Methods of one name, among text that only looks like a class."""
import time


def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(3000))


class Cheap:
    def step(self):
        work(0.1)


class Dear:
    """A text
class NoClass:
    """
    table = {
        "(": ')]',  # it's (
    }

    class Inner:
        @staticmethod
        def step():
            work(0.2)

    def step(self):
        work(0.4)


def make():
    class Local:
        def step(self):
            def step():
                work(0.1)
            step()
    return Local()


for model in Cheap(), Dear(), Dear.Inner(), make():
    model.step()
