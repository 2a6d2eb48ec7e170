"""Works and sleeps in a sub-interpreter: on the thread that made it, and then on another."""
import threading

try:
    from _interpreters import create, destroy, exec as run
except ImportError:
    from _xxsubinterpreters import create, destroy, run_string as run

SOURCE = """
import time
def NAME():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        sum(range(3000))
    time.sleep(0.2)
NAME()
"""


def host(interpreter):
    run(interpreter, SOURCE.replace("NAME", "in_sub"))


def borrower(interpreter):
    run(interpreter, SOURCE.replace("NAME", "in_borrowed"))


def lender(interpreter):
    thread = threading.Thread(target=borrower, args=[interpreter], name="borrowing")
    thread.start()
    thread.join()


idle, used = create(), create()
host(used)
lender(used)
destroy(idle)
destroy(used)
