"""Splits its CPU time 60/30/10 among threads that run at once, through one shared function."""
import threading
import time


def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(3000))


def sixty():
    work(0.9)


def thirty():
    work(0.45)


def ten():
    work(0.15)


threads = [threading.Thread(target=part, name=f"{part.__name__} percent")
           for part in (sixty, thirty, ten)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("done")
