"""Works beneath a few Python calls, and again in a fork that returns through its parent's."""
import os
import time


def leaf(number):
    return number + 1


def work():
    end = time.process_time() + 0.25
    while time.process_time() < end:
        for number in range(1000):
            leaf(number)


def middle():
    child = os.fork()
    work()
    print(os.getpid(), flush=True)
    if child:
        os.wait()


middle()
