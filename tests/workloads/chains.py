"""chains.py SECONDS: runs and sleeps at the ends of random chains of calls, through native code,
generators and coroutines, and prints each chain as the traceback module gives it."""
import functools
import json
import random
import sys
import time
import traceback

CHAINS = {}


def end(chain):
    if chain not in CHAINS:
        frames = traceback.walk_stack(sys._getframe())
        CHAINS[chain] = [(frame.f_code.co_name, line) for frame, line in frames][::-1]
    if random.random() < 0.002:
        time.sleep(0.003)


def plain(chain, depth):
    return end(chain) if depth == len(chain) else chain[depth](chain, depth + 1)


def through_native(chain, depth):
    return functools.reduce(plain, [depth], chain)


def générateur(chain, depth):
    yield plain(chain, depth)


def through_generator(chain, depth):
    return next(générateur(chain, depth))


async def inner(chain, depth):
    plain(chain, depth)


async def outer(chain, depth):
    await inner(chain, depth)


def through_coroutine(chain, depth):
    try:
        outer(chain, depth).send(None)
    except StopIteration:
        pass


class Through:
    def __init__(self, chain, depth):
        plain(chain, depth)


def main():
    random.seed(1)
    steps = [plain, through_native, through_generator, through_coroutine, Through]
    chains = [tuple(random.choices(steps, k=6)) for _ in range(30)]
    while time.process_time() < float(sys.argv[1]) or len(CHAINS) < len(set(chains)):
        for chain in chains:
            plain(chain, 0)
    print(json.dumps(list(CHAINS.values())))


main()
